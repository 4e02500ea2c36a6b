/* `why` on a job that has no processes: it has ended, or it waits. */
#pragma once

#include "backend/protocol/json_writer.h"
#include "tui/cli/session.h"

/* As session_select. Of an array that waits it takes the first task, and of one that has ended the first that
 * failed, after telling which did. */
gboolean why_idle_select(Session *session, const char *typed, Interest interest, GError **error);

/* Returns once an ended job has its report. `log` is a file to read as the job's output, or NULL. */
void why_idle_await(const Session *session, const char *log);

/* Puts the reason in the verdict's summary and evidence; does nothing for any other job. */
void why_idle_explain(const Session *session, Verdict *verdict);

/* Appends the lines of the output that matter. */
void why_idle_format(const Job *job, GString *out);

/* Writes the members "ended" and "waiting". */
void why_idle_write(JsonWriter *json, const Job *job);
