/* Waits and queues as JSON and as Graphviz. docs/json.md has the fields. */
#pragma once

#include "backend/model/job.h"
#include "backend/protocol/json_writer.h"

/* Writes the member "waits". `step` may be NULL, here and below. */
void waits_write_json(JsonWriter *json, const Step *step);

/* A whole graph, with the verdict's sentence as its title. */
void waits_write_dot(GString *out, const Step *step, const Verdict *verdict);

/* Writes one item of the "ranks" of `queues`. */
void queues_write_json(JsonWriter *json, const Rank *rank);

/* The member "groups" of `why`. `step` may be NULL. */
void groups_write_json(JsonWriter *json, const Step *step);
