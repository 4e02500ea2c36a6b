/* What the three forms of `ranktop kill` share. */
#pragma once

#include "backend/monitor/actions.h"
#include "tui/cli/session.h"

typedef struct {
    Session *session;
    gboolean json;
    gboolean yes;
    gboolean dry_run;
    gboolean whole_job;
} Killing;

/* What was done, or would be. Absent members are NULL. */
typedef struct {
    const char *action; /* "signal", "cancel" or "hung" */
    const char *signal;
    const GArray *targets;
    const GPtrArray *jobs; /* Job: those that were cancelled */
    const char *report;
    const char *snapshot;
    guint survivors;
    guint left_running;
} KillOutcome;

/* Prints it, and returns the exit code. */
int kill_print(const Killing *killing, const KillOutcome *outcome);

/* Lists the targets on stderr, ahead of a question. */
void kill_list_targets(const GArray *targets);

/* Cancels a job and waits for the answer. */
gboolean kill_cancel_job(const Killing *killing, Job *job, GError **error);

int kill_hung(const Killing *killing, const char *job, GError **error);
