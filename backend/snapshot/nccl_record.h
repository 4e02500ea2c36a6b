/* A step's NcclStatus as the member "nccl" of its record, so that a recording can be judged with it. */
#pragma once

#include "backend/protocol/decoder.h"
#include "backend/protocol/json_writer.h"

/* Nothing for NULL. */
void nccl_record_write(JsonWriter *json, const NcclStatus *status);

/* NULL if the step has none. */
NcclStatus *nccl_record_read(Decoder *decoder, const cJSON *step);
