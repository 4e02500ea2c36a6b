/* A NodeProfile as JSON, for messages and snapshots alike. Each frame is written once. */
#pragma once

#include "backend/model/profile.h"
#include "backend/protocol/json_writer.h"

enum {
    RANK_PROFILE_WIDTH = sizeof(RankProfile) / sizeof(guint32),
    STACK_TIME_WIDTH = sizeof(StackTime) / sizeof(guint32),
};

/* Adds its members to the object that is open. */
void encode_node_profile(JsonWriter *json, const NodeProfile *node);
