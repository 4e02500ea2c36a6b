/* Loads, usage and findings as JSON, for agents' messages, snapshots and the commands' output alike. */
#pragma once

#include "backend/model/usage.h"
#include "backend/protocol/json_writer.h"

/* A record's member of type double, and its name in JSON. */
typedef struct {
    const char *key;
    gsize offset;
} Figure;

/* Each ends with a NULL key. */
extern const Figure node_load_figures[];
extern const Figure launch_load_figures[];
extern const Figure job_usage_figures[];

/* Adds them to the object that is open, but for those that are 0. */
void encode_figures(JsonWriter *json, const Figure *figures, gconstpointer record);

/* Adds "load" and "launches" (LaunchLoad; may be NULL) to the object that is open. */
void encode_loads(JsonWriter *json, const NodeLoad *node, const GArray *launches);

/* Adds "findings" to the object that is open. `findings` may be NULL. */
void encode_findings(JsonWriter *json, const GPtrArray *findings);
