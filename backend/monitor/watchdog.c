#include "backend/monitor/watchdog.h"

#include "backend/monitor/evidence.h"
#include "backend/monitor/hang_kill.h"
#include "backend/monitor/pollers.h"
#include "backend/system/subprocess.h"
#include "rmgr/base/error.h"

#include <unistd.h>

enum {
    TICK_MS = 250,
    LONGEST_PAUSE = 30, /* seconds between two tries */
    SCHEDULER_TRIES = 10,
};

/* How far the answer to one hang has come. */
typedef struct {
    Step *step; /* whose evidence has been saved; NULL while there is none */
    gboolean done;
    gboolean denied; /* the scheduler will not act */
    guint failures;
    double retry_at;
} Answer;

struct Watchdog {
    Monitor *monitor;
    Job *job;
    WatchdogOrders orders;
    guint timer;
    GHashTable *told; /* steps whose present hang has been reported, or said not to be enough */
    guint steps_ended;
    double step_ended_at;

    gboolean busy;
    Step *step; /* that events are about */
    Answer answer;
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
    /* Its output goes to stderr, since stdout holds the events. */
    const int streams[] = {SUBPROCESS_NO_INPUT, STDERR_FILENO, STDERR_FILENO};
    const pid_t pid = subprocess_start(&(Subprocess){argv, watchdog->facts, .streams = streams}, &error);
    if (pid)
        watchdog->command_watch = g_child_watch_add(pid, on_command_ended, watchdog);
    else
        tell(watchdog, "exec", error->message);
    watchdog->command_started_at = model_now(monitor_model(watchdog->monitor));
}

static double now(const Watchdog *watchdog)
{
    return model_now(monitor_model(watchdog->monitor));
}

static void try_again_later(Watchdog *watchdog)
{
    Answer *answer = &watchdog->answer;
    const guint pause = MIN(1U << MIN(answer->failures, 8), LONGEST_PAUSE);
    g_autofree char *detail = g_strdup_printf("in %u s, if the job still hangs", pause);
    answer->failures++;
    answer->retry_at = now(watchdog) + pause;
    tell(watchdog, "retry", detail);
}

static void on_acted(const GError *error, gpointer data)
{
    Watchdog *watchdog = data;
    Answer *answer = &watchdog->answer;
    watchdog->busy = FALSE;
    answer->done = !error || g_error_matches(error, RANKTOP_ERROR, RANKTOP_ERROR_GONE);
    answer->denied |= g_error_matches(error, RANKTOP_ERROR, RANKTOP_ERROR_DENIED) ||
                      answer->failures + 1 >= SCHEDULER_TRIES;
    if (!answer->done)
        try_again_later(watchdog);
}

static void end_job(Watchdog *watchdog)
{
    g_autoptr(GError) error = NULL;
    const JobAction action = watchdog->orders.response == RESPONSE_REQUEUE ? ACTION_REQUEUE : ACTION_CANCEL;
    if (watchdog->answer.denied)
        tell(watchdog, "kill", "the scheduler does not act, so all ranks get TERM, and KILL if need be");
    watchdog->busy =
        watchdog->answer.denied
            ? actions_end_ranks(watchdog->monitor, watchdog->job, on_acted, watchdog, &error)
            : actions_apply(watchdog->monitor, watchdog->job, action, on_acted, watchdog, &error);
    if (error) {
        tell(watchdog, "refused", error->message);
        try_again_later(watchdog);
    }
}

static void on_kill_progress(const char *message, gpointer watchdog)
{
    tell(watchdog, "kill", message);
}

static void on_killed(const HangKillResult *result, gpointer data)
{
    Watchdog *watchdog = data;
    const gboolean some_live = result->survivors + result->left_running > 0;
    watchdog->busy = FALSE;
    if (result->error)
        tell(watchdog, "refused", result->error->message);
    if (some_live && watchdog->orders.whole_job && hang_kill_others_hang(watchdog->step, NULL))
        end_job(watchdog);
    else if (result->error || result->survivors)
        try_again_later(watchdog);
    else
        watchdog->answer.done = TRUE;
    if (result->left_running && !watchdog->orders.whole_job)
        tell(watchdog, "warning", "ranks are still running; --whole-job would end the job");
    g_clear_pointer(&watchdog->kill, hang_kill_free);
}

static void act(Watchdog *watchdog)
{
    Step *step = watchdog->step;
    const gboolean kills = watchdog->orders.response == RESPONSE_KILL;
    if (kills && hang_kill_advisable(step, FALSE, NULL)) {
        g_autoptr(GArray) targets = hang_kill_targets(step);
        const HangKillOptions options = {
            .shown = targets, .chosen = watchdog->orders.step != NULL, .reported = TRUE};
        watchdog->busy = TRUE;
        watchdog->kill = hang_kill_start(watchdog->monitor, step, &options,
                                         &(HangKillListener){on_kill_progress, on_killed, watchdog});
    } else if (!kills || watchdog->orders.whole_job) {
        end_job(watchdog);
    } else {
        tell(watchdog, "refused", "no single rank is to blame; --whole-job would end the job");
        watchdog->answer.done = TRUE;
    }
}

/* A job that is left to hang costs more than a report that is lost. */
static void on_saved(const SavedEvidence *saved, gpointer data)
{
    Watchdog *watchdog = data;
    if (saved->trouble)
        tell(watchdog, "warning", saved->trouble);
    if (saved->report)
        tell(watchdog, "report", saved->report);
    run_command(watchdog, saved->report, saved->snapshot);
    watchdog->busy = FALSE;
}

static void report(Watchdog *watchdog)
{
    watchdog->busy = TRUE;
    note_facts(watchdog);
    evidence_save(watchdog->monitor, watchdog->step, on_saved, watchdog);
}

static gboolean is_old_hang(const Watchdog *watchdog, const Step *step)
{
    return hang_kill_advisable(step, TRUE, NULL) &&
           (step->verdict->held_for >= monitor_settings(watchdog->monitor)->hung_for ||
            g_str_equal(step->verdict->cause, CAUSE_HELD_UP));
}

static gboolean is_meant(const Watchdog *watchdog, const Step *step)
{
    return !watchdog->orders.step || g_str_equal(watchdog->orders.step, step->id);
}

/* What keeps the job as a whole from counting as hung, or NULL. The caller frees. */
static char *sign_of_life(const Watchdog *watchdog)
{
    const double since = now(watchdog) - MAX(monitor_settings(watchdog->monitor)->hung_for,
                                             monitor_settings(watchdog->monitor)->window);
    for (guint i = 0; i < watchdog->job->steps->len; i++) {
        const Step *step = watchdog->job->steps->pdata[i];
        if (step_live_ranks(step) && !is_old_hang(watchdog, step))
            return g_strdup_printf("step %s has not hung for as long", step->id);
    }
    if (watchdog->step_ended_at > MAX(since, 0))
        return g_strdup("another step has ended lately");
    const ScriptWatch *script = watchdog->orders.script;
    return script && script->working_at > MAX(since, 0) ? g_strdup("the script itself is at work") : NULL;
}

/* A step that was idle long before the others stopped is likely a server that waits for them. */
static Step *likeliest_cause(const Watchdog *watchdog)
{
    const double margin = monitor_settings(watchdog->monitor)->window;
    Step *best = NULL;
    for (guint i = 0; i < watchdog->job->steps->len; i++) {
        Step *step = watchdog->job->steps->pdata[i];
        if (!is_meant(watchdog, step) || !is_old_hang(watchdog, step))
            continue;
        const double younger_by = best ? best->verdict->held_for - step->verdict->held_for : 0;
        if (!best || younger_by > margin || (younger_by > -margin && step->size >= best->size))
            best = step;
    }
    return best;
}

static void answer_job(Watchdog *watchdog)
{
    Answer *answer = &watchdog->answer;
    if (answer->step && !is_old_hang(watchdog, answer->step))
        *answer = (Answer){0};
    Step *step = answer->step ? answer->step : likeliest_cause(watchdog);
    if (!step || answer->done || now(watchdog) < answer->retry_at)
        return;
    watchdog->step = step;
    const gboolean spares_others = watchdog->orders.step && watchdog->orders.response == RESPONSE_KILL &&
                                   hang_kill_advisable(step, FALSE, NULL);
    g_autofree char *life = spares_others ? NULL : sign_of_life(watchdog);
    if (life) {
        g_autofree char *detail =
            g_strdup_printf("step %s is still, but %s, so nothing is ended", step->id, life);
        if (g_hash_table_add(watchdog->told, step))
            tell(watchdog, "wait", detail);
    } else if (!answer->step) {
        answer->step = step;
        report(watchdog);
    } else {
        act(watchdog);
    }
}

static gboolean tick(gpointer data)
{
    Watchdog *watchdog = data;
    const gboolean only_reports = watchdog->orders.response == RESPONSE_REPORT;
    guint ended = 0;
    for (guint i = 0; i < watchdog->job->steps->len; i++) {
        Step *step = watchdog->job->steps->pdata[i];
        ended += step_live_ranks(step) == 0;
        if (!hang_kill_advisable(step, TRUE, NULL)) {
            g_hash_table_remove(watchdog->told, step);
        } else if (only_reports && !watchdog->busy && is_meant(watchdog, step) &&
                   is_old_hang(watchdog, step) && g_hash_table_add(watchdog->told, step)) {
            watchdog->step = step;
            report(watchdog);
        }
    }
    if (ended > watchdog->steps_ended)
        watchdog->step_ended_at = now(watchdog);
    watchdog->steps_ended = ended;
    if (!only_reports && !watchdog->busy)
        answer_job(watchdog);
    return G_SOURCE_CONTINUE;
}

Watchdog *watchdog_new(Monitor *monitor, Job *job, const WatchdogOrders *orders, GError **error)
{
    const Scheduler *scheduler = pollers_scheduler(monitor_pollers(monitor), job->universe);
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
                           g_timeout_add(TICK_MS, tick, watchdog),
                           g_hash_table_new(NULL, NULL),
                           .facts = g_get_environ()};
    return watchdog;
}

gboolean watchdog_foresee(const Watchdog *watchdog, ActionDone done, gpointer data)
{
    return watchdog->orders.response == RESPONSE_REQUEUE &&
           actions_foresee(watchdog->monitor, watchdog->job, ACTION_REQUEUE, done, data);
}

void watchdog_free(Watchdog *watchdog)
{
    if (!watchdog)
        return;
    g_source_remove(watchdog->timer);
    hang_kill_free(watchdog->kill);
    g_clear_handle_id(&watchdog->command_watch, g_source_remove);
    g_hash_table_unref(watchdog->told);
    g_strfreev(watchdog->facts);
    g_free(watchdog);
}

gboolean watchdog_busy(const Watchdog *watchdog)
{
    const Monitor *monitor = watchdog->monitor;
    return watchdog->busy ||
           (watchdog->command_watch && model_now(monitor_model(monitor)) - watchdog->command_started_at <
                                           monitor_settings(monitor)->timeout);
}
