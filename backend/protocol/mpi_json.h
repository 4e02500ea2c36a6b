/* A rank's MPI state as JSON, for reports, snapshots and recordings alike. docs/protocol.md has the form. */
#pragma once

#include "backend/protocol/decoder.h"
#include "backend/protocol/json_writer.h"

/* Writes nothing for NULL. */
void encode_mpi_state(JsonWriter *json, const char *key, const MpiState *state);

/* NULL for an absent item. Equal sets of members are shared, so call it from one thread only. */
MpiState *decode_mpi_state(Decoder *decoder, const cJSON *object);

/* The members of a communicator, as one item of an array. */
void encode_members(JsonWriter *json, const RankSet *members);
RankSet *decode_members(Decoder *decoder, const char *text);
