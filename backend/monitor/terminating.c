/* TERM, a grace period, KILL, and a look at what really ended. */
#include "backend/monitor/actions.h"

#include <signal.h>

enum {
    CHECK_MS = 50,
};

typedef struct {
    Monitor *monitor;
    GArray *targets;
    TerminateDone done;
    gpointer data;
    gboolean killed;
    double deadline;
    guint timer;
} Terminating;

static void terminating_free(gpointer data)
{
    Terminating *terminating = data;
    g_clear_handle_id(&terminating->timer, g_source_remove);
    g_array_unref(terminating->targets);
    g_free(terminating);
}

static gboolean has_ended(const SignalTarget *target)
{
    const Rank *rank = target->rank;
    /* An agent that runs inside the job ends with it, and cannot tell any more. */
    const gboolean job_ended =
        rank->look.state == RANK_UNKNOWN && job_state_ended(rank->step->job->info.state);
    return target->delivery == DELIVERY_GONE || rank_state_ended(rank->look.state) || job_ended ||
           rank->host != target->host || rank->pid != target->process.pid;
}

static GArray *survivors_of(const GArray *targets, gboolean only_stopped)
{
    GArray *survivors = targets_new();
    for (guint i = 0; i < targets->len; i++) {
        const SignalTarget *target = &g_array_index(targets, SignalTarget, i);
        if (!has_ended(target) && (!only_stopped || target->rank->look.state == RANK_STOPPED))
            g_array_append_vals(survivors, target, 1);
    }
    return survivors;
}

static gboolean check(gpointer data)
{
    Terminating *terminating = data;
    Monitor *monitor = terminating->monitor;
    const double now = model_now(monitor_model(monitor));
    g_autoptr(GArray) survivors = survivors_of(terminating->targets, FALSE);
    if (survivors->len && now < terminating->deadline)
        return G_SOURCE_CONTINUE;
    if (survivors->len && !terminating->killed) {
        actions_signal(monitor, survivors, SIGKILL, NULL, NULL, NULL);
        terminating->killed = TRUE;
        terminating->deadline = now + monitor_settings(monitor)->timeout;
        return G_SOURCE_CONTINUE;
    }
    terminating->timer = 0;
    terminating->done(terminating->targets, survivors->len, terminating->data);
    monitor_finish_work(monitor, terminating);
    return G_SOURCE_REMOVE;
}

static void on_term_sent(const GArray *targets, gpointer data)
{
    Terminating *terminating = data;
    Monitor *monitor = terminating->monitor;
    /* A stopped process takes its TERM only when it runs again. */
    g_autoptr(GArray) stopped = survivors_of(targets, TRUE);
    if (stopped->len)
        actions_signal(monitor, stopped, SIGCONT, NULL, NULL, NULL);
    terminating->deadline = model_now(monitor_model(monitor)) + monitor_settings(monitor)->grace;
    terminating->timer = g_timeout_add(CHECK_MS, check, terminating);
}

gboolean actions_terminate(Monitor *monitor, GArray *targets, TerminateDone done, gpointer data,
                           GError **error)
{
    if (!actions_allowed(monitor, error))
        return FALSE;
    Terminating *terminating =
        g_memdup2(&(Terminating){monitor, g_array_ref(targets), done, data}, sizeof *terminating);
    monitor_begin_work(monitor, terminating, terminating_free);
    return actions_signal(monitor, targets, SIGTERM, on_term_sent, terminating, error);
}
