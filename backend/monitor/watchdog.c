#include "backend/monitor/watchdog.h"

#include "backend/monitor/evidence.h"
#include "backend/monitor/hang_kill.h"
#include "backend/monitor/pollers.h"
#include "rmgr/model/error.h"

#include <unistd.h>

struct Watchdog {
    Monitor *monitor;
    Job *job;
    WatchdogOrders orders;
    Listener listener;
    GHashTable *answered; /* steps whose present hang has been dealt with */

    gboolean busy;
    Step *step;
    GStrv facts; /* the command's environment, taken when the hang was found */
    HangKill *kill;
    double command_started_at;
    guint command_watch;
};

gboolean watchdog_parse_response(const char *typed, Response *response, GError **error)
{
    static const char *const names[] = {"report", "kill", "cancel", "requeue"};
    g_autofree char *word = g_strstrip(g_ascii_strdown(typed, -1));
    for (*response = 0; *response < G_N_ELEMENTS(names); (*response)++)
        if (strcmp(names[*response], word) == 0)
            return TRUE;
    return fail(error, RANKTOP_ERROR_USAGE, "no action '%s': there are report, kill, cancel and requeue",
                typed);
}

static void tell(const Watchdog *watchdog, const char *action, const char *detail)
{
    monitor_emit(watchdog->monitor, &(Event){.kind = EVENT_ACTION,
                                             .job = watchdog->job->info.id,
                                             .step = watchdog->step->id,
                                             .to = action,
                                             .detail = detail});
}

static void set_fact(Watchdog *watchdog, const char *name, const char *value)
{
    watchdog->facts = g_environ_setenv(watchdog->facts, name, value ? value : "", TRUE);
}

static void note_facts(Watchdog *watchdog)
{
    const Verdict *verdict = watchdog->step->verdict;
    g_autofree char *suspects = rankset_format(verdict->suspects);
    g_autofree char *seconds = g_strdup_printf("%u", (guint)verdict->held_for);
    const Rank *first = step_rank(watchdog->step, rankset_first(verdict->suspects));
    set_fact(watchdog, "RANKTOP_JOB", watchdog->job->info.id);
    set_fact(watchdog, "RANKTOP_JOB_NAME", watchdog->job->info.name);
    set_fact(watchdog, "RANKTOP_STEP", watchdog->step->id);
    set_fact(watchdog, "RANKTOP_VERDICT", verdict_kind_name(verdict->kind));
    set_fact(watchdog, "RANKTOP_CAUSE", verdict->cause);
    set_fact(watchdog, "RANKTOP_SUSPECTS", suspects);
    set_fact(watchdog, "RANKTOP_NODE", first ? first->host->name : NULL);
    set_fact(watchdog, "RANKTOP_SUMMARY", verdict->summary);
    set_fact(watchdog, "RANKTOP_HUNG_FOR", seconds);
}

static void on_command_ended(G_GNUC_UNUSED GPid pid, int status, gpointer data)
{
    Watchdog *watchdog = data;
    g_autoptr(GError) error = NULL;
    watchdog->command_watch = 0;
    tell(watchdog, "exec", g_spawn_check_wait_status(status, &error) ? "done" : error->message);
}

static void run_command(Watchdog *watchdog, const char *report, const char *snapshot)
{
    if (!watchdog->orders.command || watchdog->command_watch)
        return;
    set_fact(watchdog, "RANKTOP_REPORT", report);
    set_fact(watchdog, "RANKTOP_SNAPSHOT", snapshot);
    const char *const argv[] = {"/bin/sh", "-c", watchdog->orders.command, NULL};
    g_autoptr(GError) error = NULL;
    GPid pid = 0;
    /* Its output goes to stderr, since stdout holds the events. */
    if (g_spawn_async_with_fds(NULL, (char **)argv, watchdog->facts, G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL,
                               &pid, -1, STDERR_FILENO, -1, &error))
        watchdog->command_watch = g_child_watch_add(pid, on_command_ended, watchdog);
    else
        tell(watchdog, "exec", error->message);
    watchdog->command_started_at = model_now(watchdog->monitor->model);
}

static void on_acted(G_GNUC_UNUSED const GError *error, gpointer watchdog)
{
    ((Watchdog *)watchdog)->busy = FALSE;
}

static void act(Watchdog *watchdog, JobAction action)
{
    g_autoptr(GError) error = NULL;
    watchdog->busy = actions_apply(watchdog->monitor, watchdog->job, action, on_acted, watchdog, &error);
    if (error)
        tell(watchdog, "refused", error->message);
}

static void on_saved(const SavedEvidence *saved, gpointer data)
{
    Watchdog *watchdog = data;
    const Response response = watchdog->orders.response;
    if (saved->trouble)
        tell(watchdog, "warning", saved->trouble);
    if (saved->report)
        tell(watchdog, "report", saved->report);
    run_command(watchdog, saved->report, saved->snapshot);
    watchdog->busy = FALSE;
    g_autoptr(GError) error = NULL;
    if (response == RESPONSE_KILL)
        tell(watchdog, "refused", "no single rank is to blame; --whole-job would end the job");
    else if (response != RESPONSE_REPORT && !hang_kill_advisable(watchdog->step, TRUE, &error))
        tell(watchdog, "refused", error->message);
    else if (response != RESPONSE_REPORT)
        act(watchdog, response == RESPONSE_CANCEL ? ACTION_CANCEL : ACTION_REQUEUE);
}

static void on_kill_progress(const char *message, gpointer watchdog)
{
    tell(watchdog, "kill", message);
}

static void on_killed(const HangKillResult *result, gpointer data)
{
    Watchdog *watchdog = data;
    watchdog->busy = FALSE;
    if (result->report) {
        tell(watchdog, "report", result->report);
        run_command(watchdog, result->report, result->snapshot);
    }
    if (result->error)
        tell(watchdog, "refused", result->error->message);
    else if (result->survivors + result->left_running > 0 && watchdog->orders.whole_job)
        act(watchdog, ACTION_CANCEL);
    else if (result->survivors + result->left_running > 0)
        tell(watchdog, "warning", "ranks are still running; --whole-job would end the job");
    g_clear_pointer(&watchdog->kill, hang_kill_free);
}

static void respond(Watchdog *watchdog, Step *step)
{
    watchdog->busy = TRUE;
    watchdog->step = step;
    note_facts(watchdog);
    const gboolean has_culprit = hang_kill_advisable(step, FALSE, NULL);
    if (watchdog->orders.response == RESPONSE_KILL && (has_culprit || watchdog->orders.whole_job))
        watchdog->kill =
            hang_kill_start(watchdog->monitor, step, &(HangKillOptions){.whole_job = !has_culprit},
                            &(HangKillListener){on_kill_progress, on_killed, watchdog});
    else
        evidence_save(watchdog->monitor, step, on_saved, watchdog);
}

static void on_changed(gpointer data)
{
    Watchdog *watchdog = data;
    for (guint i = 0; i < watchdog->job->steps->len && !watchdog->busy; i++) {
        Step *step = watchdog->job->steps->pdata[i];
        if (watchdog->orders.step && strcmp(watchdog->orders.step, step->id) != 0)
            continue;
        if (!hang_kill_advisable(step, TRUE, NULL))
            g_hash_table_remove(watchdog->answered, step);
        else if (step->verdict->held_for >= watchdog->monitor->settings->hung_for &&
                 g_hash_table_add(watchdog->answered, step))
            respond(watchdog, step);
    }
}

Watchdog *watchdog_new(Monitor *monitor, Job *job, const WatchdogOrders *orders, GError **error)
{
    const Scheduler *scheduler = pollers_scheduler(monitor->pollers, job->universe);
    if (orders->response != RESPONSE_REPORT && !actions_allowed(monitor, error))
        return NULL;
    if (orders->response == RESPONSE_REQUEUE && !(scheduler && scheduler->actions & (1U << ACTION_REQUEUE))) {
        fail(error, RANKTOP_ERROR_USAGE, "%s cannot requeue a job: use report, kill or cancel",
             job->universe->rmgr);
        return NULL;
    }
    Watchdog *watchdog = g_new0(Watchdog, 1);
    *watchdog = (Watchdog){monitor,
                           job,
                           *orders,
                           {.changed = on_changed, .data = watchdog},
                           g_hash_table_new(NULL, NULL),
                           .facts = g_get_environ()};
    monitor_add_listener(monitor, &watchdog->listener);
    return watchdog;
}

void watchdog_free(Watchdog *watchdog)
{
    if (!watchdog)
        return;
    monitor_remove_listener(watchdog->monitor, &watchdog->listener);
    hang_kill_free(watchdog->kill);
    g_clear_handle_id(&watchdog->command_watch, g_source_remove);
    g_hash_table_unref(watchdog->answered);
    g_strfreev(watchdog->facts);
    g_free(watchdog);
}

gboolean watchdog_busy(const Watchdog *watchdog)
{
    const Monitor *monitor = watchdog->monitor;
    return watchdog->busy ||
           (watchdog->command_watch &&
            model_now(monitor->model) - watchdog->command_started_at < monitor->settings->timeout);
}
