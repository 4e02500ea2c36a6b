/* Everything that changes a job. All of it is refused under read-only and on a snapshot.
 * A callback runs once, from the main loop, by the timeout; never after the monitor is freed. */
#pragma once

#include "backend/monitor/monitor.h"
#include "backend/protocol/reporter.h"
#include "rmgr/schedulers/scheduler.h"

/* A process as it was shown. A signal reaches it only if the node still finds that very process. */
typedef struct {
    Rank *rank;
    Host *host;
    ProcessId process;
    Delivery delivery; /* filled in when the signal has been tried */
} SignalTarget;

/* An empty array of SignalTarget. */
GArray *targets_new(void);
void targets_add_rank(GArray *targets, Rank *rank);

/* Adds those of `ranks` (NULL for all) that were seen and have not ended. */
void targets_add_step(GArray *targets, const Step *step, const RankSet *ranks);

/* Whether both name the very same processes, in the same order. */
gboolean targets_equal(const GArray *first, const GArray *second);

/* A printable line per step and node: "n02: ranks 4-5 (pids 20117, 20118)". With `outcomes`, grouped by
 * and ending in what happened. The caller frees. */
GPtrArray *targets_describe(const GArray *targets, gboolean outcomes);

/* "sent", "gone", "denied", "unconfirmed" */
const char *delivery_name(Delivery delivery);

/* FALSE, with the reason, where nothing may be sent. */
gboolean actions_allowed(const Monitor *monitor, GError **error);

typedef void (*SignalDone)(const GArray *targets, gpointer data);

/* Keeps a reference to `targets`. */
gboolean actions_signal(Monitor *monitor, GArray *targets, int signal, SignalDone done, gpointer data,
                        GError **error);

/* `survivors` counts the targets that were not seen to end. */
typedef void (*TerminateDone)(const GArray *targets, guint survivors, gpointer data);

/* TERM, and KILL for those that outlive the grace period. Keeps a reference to `targets`. */
gboolean actions_terminate(Monitor *monitor, GArray *targets, TerminateDone done, gpointer data,
                           GError **error);

/* A bit per JobAction that the job's state and resource manager allow. Any live job can be cancelled:
 * without a scheduler, its ranks get TERM and then KILL. */
guint actions_for_job(const Monitor *monitor, const Job *job);

/* Whether cancelling goes through the job's ranks, which must then be in sight. */
gboolean actions_cancel_needs_ranks(const Monitor *monitor, const Job *job);

/* `jobs`, but with one job for an array whose scheduler wants that, and of which they are all the tasks that
 * allow the action. The caller frees the array. */
GPtrArray *actions_join_arrays(const Monitor *monitor, const GPtrArray *jobs, JobAction action);

/* `error` is NULL on success. */
typedef void (*ActionDone)(const GError *error, gpointer data);

gboolean actions_apply(Monitor *monitor, Job *job, JobAction action, ActionDone done, gpointer data,
                       GError **error);

/* Asks whether the scheduler would refuse the action, and changes nothing. `done` gets the reason if so.
 * FALSE, and `done` never runs, if the scheduler has no way to tell. */
gboolean actions_foresee(Monitor *monitor, const Job *job, JobAction action, ActionDone done, gpointer data);

/* TERM and then KILL for all of the job's ranks, with no word to its scheduler. */
gboolean actions_end_ranks(Monitor *monitor, Job *job, ActionDone done, gpointer data, GError **error);
