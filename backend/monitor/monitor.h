/* Keeps the model fresh from resource managers and agents, on GLib's default main loop.
 * The dashboard and the subcommands are both its clients. */
#pragma once

#include "backend/monitor/interest.h"
#include "backend/system/settings.h"

#include <gio/gio.h>

typedef struct Monitor Monitor;

/* Either callback may be NULL. */
typedef struct {
    void (*changed)(gpointer data); /* at most once a turn of the loop */
    void (*event)(const Event *event, gpointer data);
    gpointer data;
} Listener;

/* Starts asking at once, and never blocks. `settings` must outlive it. Fails on a wrong setting. */
Monitor *monitor_new(const Settings *settings, const Interest *interest, GError **error);

/* A monitor over a model that never changes, such as a snapshot's. Takes the model; it sends nothing. */
Monitor *monitor_new_frozen(const Settings *settings, Model *model);

void monitor_free(Monitor *monitor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Monitor, monitor_free)

Model *monitor_model(const Monitor *monitor);
const Settings *monitor_settings(const Monitor *monitor);

/* The listener is borrowed until it is removed. */
void monitor_add_listener(Monitor *monitor, const Listener *listener);
void monitor_remove_listener(Monitor *monitor, const Listener *listener);

void monitor_set_interest(Monitor *monitor, const Interest *interest);

/* Whether every resource manager has answered or failed once, so that the list of jobs is known. */
gboolean monitor_jobs_known(const Monitor *monitor);

/* Whether the jobs that no scheduler runs are known, which is enough to find "pid:N". */
gboolean monitor_local_jobs_known(const Monitor *monitor);

/* Whether the owners of those jobs have their names yet. */
gboolean monitor_owners_known(const Monitor *monitor);

/* Whether, besides, every node that the interest needs has answered it or is lost. */
gboolean monitor_settled(const Monitor *monitor);

/* Asks agents again now, and schedulers as soon as the site's floor allows. */
void monitor_refresh(Monitor *monitor);

/* While paused, nothing is asked and no rank is touched. */
void monitor_set_paused(Monitor *monitor, gboolean paused);

/* Someone is at the keys: polling stays brisk. */
void monitor_note_activity(Monitor *monitor);

/* Whether nobody has been for that long, counted from the start. */
gboolean monitor_unattended(const Monitor *monitor, double seconds);

/* When an agent or a scheduler last answered, on the model's clock; 0 if none has. */
double monitor_nodes_heard_at(const Monitor *monitor);
double monitor_scheduler_heard_at(const Monitor *monitor);

/* Finds JOB as users type it; NULL means the enclosing allocation or the only running job. `step` gets
 * the id of the step that it names, or NULL; the caller frees. Call once monitor_jobs_known. */
Job *monitor_find_job(Monitor *monitor, const char *typed, char **step, GError **error);

/* The tasks of the array with that id that have not ended; empty if it names no array, or
 * another scheduler's job too. The caller frees it.
 */
GPtrArray *monitor_find_array(const Monitor *monitor, const char *typed);

/* Tells which job the command line names, before the main loop runs. See nesting_find_job. */
void monitor_name_job(Monitor *monitor, const char *typed);

/* For an id that was not found: lists everyone's jobs from now on, and asks whether that job has ended. FALSE
 * if it did so already, or if the site's floor on polling would make that a long wait. */
gboolean monitor_widen(Monitor *monitor, const char *typed);

/* The job whose allocation ranktop runs in, or NULL. */
Job *monitor_enclosing_job(const Monitor *monitor);

/* FALSE, with the cure, if the kernel will not let this user look at that job's ranks. */
gboolean monitor_may_inspect(const Monitor *monitor, const Job *job, GError **error);

/* Fills rank->detail and rank->threads once; listeners hear of it. */
void monitor_fetch_detail(Monitor *monitor, Rank *rank, gboolean reveal);

/* Drops the `variables` of these ranks (Rank), and fills them anew once; listeners hear of it. */
void monitor_fetch_variables(Monitor *monitor, const GPtrArray *ranks, gboolean all_threads);

/* Fills `cores` of every host that is live; listeners hear of it. */
void monitor_fetch_cores(Monitor *monitor);

/* Likewise `perf_known` and `perf_refusal`. */
void monitor_fetch_perf(Monitor *monitor);

/* Fills job->info.output_path, or error_path, if it can be learnt; listeners hear of it. */
void monitor_fetch_output_path(Monitor *monitor, Job *job);
void monitor_fetch_error_path(Monitor *monitor, Job *job);

/* Tells the listeners that the model has changed. */
void monitor_touch(Monitor *monitor);

/* Adds an event to the model and tells the listeners. */
void monitor_emit(Monitor *monitor, const Event *event);

/* The rest is for what this folder builds on a monitor: actions, evidence and the watchdog. */

/* Both are NULL in a frozen monitor. */
struct AgentPool *monitor_agents(const Monitor *monitor);
struct Pollers *monitor_pollers(const Monitor *monitor);

/* Whether any monitor_fetch_output_path has yet to be answered. */
gboolean monitor_fetching_output_paths(const Monitor *monitor);

/* Cancelled when the monitor is freed. */
GCancellable *monitor_ending(const Monitor *monitor);

/* Work under way that must end with the monitor. Finishing it calls `destroy`. */
void monitor_begin_work(Monitor *monitor, gpointer work, GDestroyNotify destroy);
void monitor_finish_work(Monitor *monitor, gpointer work);

/* A verdict as of now, which the step does not get. The caller frees. */
Verdict *monitor_judge(const Monitor *monitor, const Step *step);
