/* A rank's groups as JSON, for reports, snapshots and recordings alike. docs/protocol.md has the form. */
#pragma once

#include "backend/protocol/mpi_json.h"

/* Writes nothing for NULL. */
void encode_group_state(JsonWriter *json, const char *key, const GroupState *state);

/* NULL for an absent item. Like decode_mpi_state, call it from one thread only. */
GroupState *decode_group_state(Decoder *decoder, const cJSON *array);
