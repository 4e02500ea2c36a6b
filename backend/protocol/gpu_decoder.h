/* Reads what gpu_encoder.h writes. */
#pragma once

#include "backend/protocol/decoder.h"

/* NULL if the object has no member "gpus". The caller frees. */
Gpus *decode_gpus(Decoder *decoder, const cJSON *object);
