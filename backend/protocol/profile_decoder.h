/* Reads what profile_encoder.h writes. */
#pragma once

#include "backend/model/profile.h"
#include "backend/protocol/decoder.h"

/* Never NULL; sound unless the decoder is faulty. */
NodeProfile *decode_node_profile(Decoder *decoder, const cJSON *object);
