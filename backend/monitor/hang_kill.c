#include "backend/monitor/hang_kill.h"

#include "backend/monitor/agent_pool.h"
#include "backend/monitor/evidence.h"
#include "rmgr/base/error.h"
#include "rmgr/base/text.h"

enum {
    TICK_MS = 50,
};

typedef enum {
    PHASE_AGING,     /* until the hang is old enough */
    PHASE_CHECKING,  /* until every node has been looked at once more */
    PHASE_WAITING,   /* for a callback */
    PHASE_AFTERMATH, /* until the other ranks have ended too, or had the time to */
} Phase;

struct HangKill {
    Monitor *monitor;
    Step *step;
    HangKillOptions options;
    HangKillListener listener;
    Phase phase;
    gboolean announced;
    double deadline;
    guint timer;

    GError *error;
    char *report;
    char *snapshot;
    GArray *targets;
    guint survivors;
};

/* A cycle or a tie of all the ranks has no single culprit, and killing them would end the job. */
static gboolean blames_all_alike(const Step *step, const Verdict *verdict)
{
    return rankset_count(verdict->suspects) == step->size && step->size > 1 &&
           (g_str_equal(verdict->cause, "deadlock") || g_str_equal(verdict->cause, "mismatched-collectives"));
}

static GArray *suspects_of(const Step *step, const Verdict *verdict)
{
    GArray *targets = targets_new();
    if (verdict && !blames_all_alike(step, verdict))
        targets_add_step(targets, step, verdict->suspects);
    return targets;
}

GArray *hang_kill_targets(const Step *step)
{
    return suspects_of(step, step->verdict);
}

gboolean hang_kill_others_hang(const Step *step, GError **error)
{
    for (guint i = 0; i < step->job->steps->len; i++) {
        const Step *other = step->job->steps->pdata[i];
        if (other != step && step_live_ranks(other) && !hang_kill_advisable(other, TRUE, NULL))
            return fail(error, RANKTOP_ERROR_DENIED,
                        "nothing was killed: step %s.%s is still, but step %s.%s is not hung",
                        step->job->info.id, step->id, step->job->info.id, other->id);
    }
    return TRUE;
}

static gboolean verdict_allows(const Step *step, const Verdict *verdict, gboolean whole_job, GError **error)
{
    if (!verdict || !verdict->settled)
        return fail(error, RANKTOP_ERROR_DENIED,
                    "nothing was killed: the job has not been watched long enough to tell");
    if (verdict->kind != VERDICT_HUNG)
        return fail(error, RANKTOP_ERROR_DENIED, "nothing was killed: the verdict is %s, not hung: %s",
                    verdict_kind_name(verdict->kind), verdict->summary);
    g_autoptr(GArray) targets = suspects_of(step, whole_job ? NULL : verdict);
    return whole_job || targets->len ||
           fail(error, RANKTOP_ERROR_GONE, "no single rank can be killed to end this hang: %s",
                verdict->summary);
}

gboolean hang_kill_advisable(const Step *step, gboolean whole_job, GError **error)
{
    return verdict_allows(step, step ? step->verdict : NULL, whole_job, error);
}

gboolean hang_kill_possible(const Monitor *monitor, const Step *step, gboolean whole_job, GError **error)
{
    return actions_allowed(monitor, error) && hang_kill_advisable(step, whole_job, error);
}

static gboolean concerns_all_steps(const HangKill *kill)
{
    return kill->options.whole_job || !kill->options.chosen;
}

static gboolean still_holds(HangKill *kill, const Verdict *verdict)
{
    if (!verdict_allows(kill->step, verdict, kill->options.whole_job, &kill->error))
        return FALSE;
    g_autoptr(GArray) suspects = suspects_of(kill->step, verdict);
    if (!targets_equal(suspects, kill->options.shown))
        return fail(&kill->error, RANKTOP_ERROR_DENIED,
                    "nothing was killed: the suspects have changed since they were shown: %s",
                    verdict->summary);
    return !concerns_all_steps(kill) || hang_kill_others_hang(kill->step, &kill->error);
}

G_GNUC_PRINTF(2, 3) static void tell(const HangKill *kill, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (kill->listener.progress)
        kill->listener.progress(message, kill->listener.data);
}

static void begin_aftermath(HangKill *kill)
{
    kill->phase = PHASE_AFTERMATH;
    kill->deadline = model_now(monitor_model(kill->monitor)) + monitor_settings(kill->monitor)->grace;
}

static void on_terminated(G_GNUC_UNUSED const GArray *targets, guint survivors, gpointer data)
{
    HangKill *kill = data;
    kill->survivors = survivors;
    begin_aftermath(kill);
}

static void on_cancelled(const GError *error, gpointer data)
{
    HangKill *kill = data;
    if (error && kill->timer)
        kill->error = g_error_copy(error);
    begin_aftermath(kill);
}

static void strike(HangKill *kill)
{
    if (kill->options.whole_job) {
        tell(kill, "ending job %s", kill->step->job->info.id);
        actions_apply(kill->monitor, kill->step->job, ACTION_CANCEL, on_cancelled, kill, &kill->error);
    } else {
        g_array_append_vals(kill->targets, kill->options.shown->data, kill->options.shown->len);
        tell(kill, "sending TERM, and KILL after %g s if need be", monitor_settings(kill->monitor)->grace);
        actions_terminate(kill->monitor, kill->targets, on_terminated, kill, &kill->error);
    }
}

static void on_saved(const SavedEvidence *saved, gpointer data)
{
    HangKill *kill = data;
    if (!kill->timer)
        return;
    kill->report = g_strdup(saved->report);
    kill->snapshot = g_strdup(saved->snapshot);
    if (!saved->report) {
        fail(&kill->error, RANKTOP_ERROR_FAILED,
             "nothing was killed, since the report could not be kept: %s; choose a folder with --report-dir",
             saved->trouble);
        return;
    }
    if (saved->trouble)
        tell(kill, "%s", saved->trouble);
    tell(kill, "wrote the report %s", saved->report);
    if (still_holds(kill, kill->step->verdict))
        strike(kill);
}

/* The least age of the hangs that matter; below 0 while one of their steps has no verdict yet. */
static double youngest_hang(const HangKill *kill)
{
    double age = G_MAXDOUBLE;
    for (guint i = 0; i < kill->step->job->steps->len; i++) {
        const Step *step = kill->step->job->steps->pdata[i];
        if (step == kill->step || (concerns_all_steps(kill) && step_live_ranks(step)))
            age = MIN(age, step->verdict && step->verdict->settled ? step->verdict->held_for : -1);
    }
    return age;
}

static void age(HangKill *kill)
{
    const Verdict *verdict = kill->step->verdict;
    const double youngest = youngest_hang(kill);
    const gboolean undecided = youngest < 0 && model_now(monitor_model(kill->monitor)) < kill->deadline;
    if ((undecided && hang_kill_advisable(kill->step, TRUE, NULL)) || !still_holds(kill, verdict))
        return;
    if (youngest >= kill->options.hung_for) {
        agent_pool_ask_again(monitor_agents(kill->monitor));
        kill->phase = PHASE_CHECKING;
    } else if (!kill->announced) {
        g_autofree char *seen = text_duration(youngest);
        g_autofree char *needed = text_duration(kill->options.hung_for);
        tell(kill, "hung for %s so far; with nobody confirming, watching until it has been %s (--hung-for)",
             seen, needed);
        kill->announced = TRUE;
    }
}

static void check(HangKill *kill)
{
    const Monitor *monitor = kill->monitor;
    if (!agent_pool_answered(monitor_agents(monitor)))
        return;
    g_autoptr(Verdict) fresh = monitor_judge(monitor, kill->step);
    if (!still_holds(kill, fresh))
        return;
    kill->phase = PHASE_WAITING;
    if (kill->options.reported)
        strike(kill);
    else
        evidence_save(kill->monitor, kill->step, on_saved, kill);
}

static guint others_running(const HangKill *kill)
{
    const guint live = step_live_ranks(kill->step) -
                       (job_state_ended(kill->step->job->info.state) ? kill->step->counts[RANK_UNKNOWN] : 0);
    return live - MIN(live, kill->survivors);
}

static gboolean tick(gpointer data)
{
    HangKill *kill = data;
    if (!kill->error && kill->phase == PHASE_AGING)
        age(kill);
    else if (!kill->error && kill->phase == PHASE_CHECKING)
        check(kill);
    const gboolean over =
        kill->phase == PHASE_AFTERMATH &&
        (others_running(kill) == 0 || model_now(monitor_model(kill->monitor)) > kill->deadline);
    if (!over && !kill->error)
        return G_SOURCE_CONTINUE;
    kill->timer = 0;
    const guint left = kill->error || kill->options.whole_job ? 0 : others_running(kill);
    kill->listener.done(
        &(HangKillResult){kill->error, kill->report, kill->snapshot, kill->targets, kill->survivors, left},
        kill->listener.data);
    return G_SOURCE_REMOVE;
}

HangKill *hang_kill_start(Monitor *monitor, Step *step, const HangKillOptions *options,
                          const HangKillListener *listener)
{
    HangKill *kill = g_new0(HangKill, 1);
    /* The monitor owns the shell of it, which callbacks may still reach after it is abandoned. */
    monitor_begin_work(monitor, kill, g_free);
    *kill = (HangKill){monitor, step, *options, *listener, .targets = targets_new()};
    g_array_ref(options->shown);
    kill->deadline = model_now(monitor_model(monitor)) + 2 * monitor_settings(monitor)->window;
    hang_kill_possible(monitor, step, options->whole_job, &kill->error);
    kill->timer = g_timeout_add(TICK_MS, tick, kill);
    return kill;
}

void hang_kill_free(HangKill *kill)
{
    if (!kill)
        return;
    g_clear_handle_id(&kill->timer, g_source_remove);
    g_array_unref(kill->options.shown);
    g_clear_error(&kill->error);
    g_free(kill->report);
    g_free(kill->snapshot);
    g_array_unref(kill->targets);
}
