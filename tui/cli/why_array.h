/* `why` on a whole array. */
#pragma once

#include "backend/protocol/json_writer.h"
#include "tui/cli/session.h"

/* Judges the running tasks of the array that `typed` names, and makes the first the session's job. Returns
 * them (Job), the worst first and of those the rarest; NULL unless it names an array of several tasks, some
 * running. The caller frees the array. */
GPtrArray *why_array_judge(Session *session, const char *typed, Interest interest);

/* A count of the verdicts, and a line for each of the first tasks. */
void why_array_print(const GPtrArray *tasks);

/* Writes "tasks". */
void why_array_write(JsonWriter *json, const GPtrArray *tasks);
