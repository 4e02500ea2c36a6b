/* Writes a node's GPUs, for messages and snapshots alike. gpu_decoder.h reads them back. */
#pragma once

#include "backend/model/gpus.h"
#include "backend/protocol/json_writer.h"

/* Adds the member "gpus" to the object that is open, unless `gpus` is NULL. */
void encode_gpus(JsonWriter *json, const Gpus *gpus);

/* GPU_UNKNOWN is written as null. */
void encode_figure(JsonWriter *json, const char *key, gint64 figure);
