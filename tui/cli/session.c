#include "tui/cli/session.h"

#include "backend/snapshot/dump_folder.h"
#include "backend/snapshot/recording.h"
#include "rmgr/base/error.h"

enum {
    WAKE_MS = 100,
    SLOWEST_HOSTS_PER_SECOND = 10,
    STAGES = 3, /* of a timeout each: reaching a node, its ranks, their stacks */
};

static gboolean wake(G_GNUC_UNUSED gpointer data)
{
    return G_SOURCE_CONTINUE;
}

gboolean session_wait(gboolean (*done)(gpointer data), gpointer data, double seconds)
{
    const gint64 deadline = g_get_monotonic_time() + (gint64)(seconds * G_USEC_PER_SEC);
    const guint waker = seconds > 0 ? g_timeout_add(WAKE_MS, wake, NULL) : 0;
    gboolean reached = FALSE;
    while (!(reached = done(data)) && (seconds <= 0 || g_get_monotonic_time() < deadline))
        g_main_context_iteration(NULL, TRUE);
    if (waker)
        g_source_remove(waker);
    return reached;
}

gboolean session_flag_is_set(gpointer flag)
{
    return *(const gboolean *)flag;
}

void session_action_done(const GError *error, gpointer wait)
{
    *(ActionWait *)wait = (ActionWait){TRUE, error ? g_error_copy(error) : NULL};
}

gboolean session_await_action(ActionWait *wait, GError **error)
{
    session_wait(session_flag_is_set, &wait->done, 0);
    if (wait->error)
        g_propagate_error(error, wait->error);
    return !wait->error;
}

static gboolean jobs_known(gpointer monitor)
{
    return monitor_jobs_known(monitor);
}

static gboolean local_jobs_known(gpointer monitor)
{
    return monitor_local_jobs_known(monitor);
}

static gboolean owners_known(gpointer monitor)
{
    return monitor_owners_known(monitor);
}

static gboolean settled(gpointer monitor)
{
    return monitor_settled(monitor);
}

Session *session_open(const Invocation *invocation, const Interest *interest, const char *snapshot,
                      GError **error)
{
    const Replay replay = {{invocation->settings->window, invocation->settings->hung_for}};
    Model *saved = !snapshot                                   ? NULL
                   : g_file_test(snapshot, G_FILE_TEST_IS_DIR) ? dump_folder_load(snapshot, error)
                                                               : recording_load(snapshot, &replay, error);
    if (snapshot && !saved)
        return NULL;
    Monitor *monitor = saved ? monitor_new_frozen(invocation->settings, saved)
                             : monitor_new(invocation->settings, interest, error);
    if (!monitor)
        return NULL;
    Session *session = g_new0(Session, 1);
    *session = (Session){.monitor = monitor, .model = monitor_model(monitor)};
    /* A process is found without the scheduler, which may be slow or down. */
    const char *job = invocation->argument_count == 1 ? invocation->arguments[0] : "";
    const gboolean is_process = g_ascii_strncasecmp(job, "pid:", strlen("pid:")) == 0;
    monitor_name_job(monitor, job);
    session_wait(is_process ? local_jobs_known : jobs_known, monitor, STAGES * invocation->settings->timeout);
    return session;
}

void session_free(Session *session)
{
    if (!session)
        return;
    monitor_free(session->monitor);
    g_clear_pointer(&session->cores, g_array_unref);
    g_free(session->step_id);
    g_free(session);
}

gboolean session_find(Session *session, const char *typed, GError **error)
{
    Monitor *monitor = session->monitor;
    g_autoptr(GError) cause = NULL;
    g_clear_pointer(&session->step_id, g_free);
    session->job = monitor_find_job(monitor, typed, &session->step_id, &cause);
    if (session->job)
        return session_wait(owners_known, monitor, 0);
    if (typed && g_str_has_prefix(cause->message, "no job") && monitor_widen(monitor, typed)) {
        session_wait(jobs_known, monitor, STAGES * monitor_settings(monitor)->timeout);
        return session_find(session, typed, error);
    }
    g_propagate_error(error, g_steal_pointer(&cause));
    return FALSE;
}

gboolean session_select(Session *session, const char *typed, Interest interest, GError **error)
{
    if (!session_find(session, typed, error) ||
        (interest.depth > DEPTH_NONE && !monitor_may_inspect(session->monitor, session->job, error)))
        return FALSE;
    interest.job = session->job;
    interest.job_only = TRUE;
    monitor_set_interest(session->monitor, &interest);
    return TRUE;
}

void session_settle(const Session *session)
{
    /* Every wait has its own deadline; this one is for a job that starts new steps without pause. */
    const double patience = STAGES * monitor_settings(session->monitor)->timeout;
    if (!session_wait(settled, session->monitor, patience))
        session_wait(settled, session->monitor,
                     (double)g_hash_table_size(session->model->hosts) / SLOWEST_HOSTS_PER_SECOND);
}

gboolean session_focus(Session *session, const char *typed, Interest interest, GError **error)
{
    if (!session_select(session, typed, interest, error))
        return FALSE;
    session_settle(session);
    return TRUE;
}

static char *list_steps(const GPtrArray *steps)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < steps->len; i++) {
        const Step *step = steps->pdata[i];
        g_string_append_printf(text, "%s%s.%s", i ? ", " : "", step->job->info.id, step->id);
    }
    return g_string_free(text, FALSE);
}

gboolean session_is_partial(const Session *session)
{
    const Job *job = session->job;
    gboolean lost = FALSE;
    for (guint i = 0; i < job->hosts->len; i++)
        lost |= ((const Host *)job->hosts->pdata[i])->contact != CONTACT_LIVE;
    return lost;
}

static void fail_without_ranks(const JobInfo *info, GError **error)
{
    if (job_state_ended(info->state))
        fail(error, RANKTOP_ERROR_GONE, "job %s has no ranks: it has ended, and 'ranktop why %s' says how",
             info->id, info->id);
    else if (!job_state_has_processes(info->state))
        fail(error, RANKTOP_ERROR_GONE, "job %s has no ranks: it is %s%s%s", info->id,
             job_state_name(info->state), info->reason ? ": " : "", info->reason ? info->reason : "");
    else if (info->leader)
        fail(error, RANKTOP_ERROR_GONE, "the ranks of job %s are listed under %s", info->id, info->leader);
    else
        fail(error, RANKTOP_ERROR_GONE,
             "no rank of job %s is running: 'ranktop %s' waits for some to start. For a program in an "
             "interactive shell, use pid:N on its node",
             info->id, info->id);
}

GPtrArray *session_steps(const Session *session, GError **error)
{
    g_autoptr(GPtrArray) steps = job_current_steps(session->job);
    if (steps->len == 0 && !session_is_partial(session)) {
        fail_without_ranks(&session->job->info, error);
        return NULL;
    }
    if (!session->step_id || steps->len == 0)
        return g_steal_pointer(&steps);
    for (guint i = 0; i < steps->len; i++) {
        if (strcmp(((const Step *)steps->pdata[i])->id, session->step_id) == 0) {
            steps->pdata[0] = steps->pdata[i];
            g_ptr_array_set_size(steps, 1);
            return g_steal_pointer(&steps);
        }
    }
    g_autofree char *choices = list_steps(steps);
    fail(error, RANKTOP_ERROR_USAGE, "job %s has no step '%s' with ranks: there %s %s", session->job->info.id,
         session->step_id, steps->len == 1 ? "is" : "are", choices);
    return NULL;
}

RankSet *session_parse_ranks(const GPtrArray *steps, const char *typed, GError **error)
{
    g_autoptr(RankSet) ranks = rankset_parse(typed, error);
    if (!ranks || steps->len == 0)
        return g_steal_pointer(&ranks);
    if (steps->len > 1) {
        g_autofree char *choices = list_steps(steps);
        fail(error, RANKTOP_ERROR_USAGE, "several steps are running, each with its own ranks: name one of %s",
             choices);
        return NULL;
    }
    const Step *step = steps->pdata[0];
    guint count = 0;
    const RankRange *ranges = rankset_ranges(ranks, &count);
    if (ranges[count - 1].last < step->size)
        return g_steal_pointer(&ranks);
    g_autofree char *choices =
        step->size > 1 ? g_strdup_printf("ranks 0-%u", step->size - 1) : g_strdup("only rank 0");
    fail(error, RANKTOP_ERROR_USAGE, "no rank %u: job %s has %s", ranges[count - 1].last, step->job->info.id,
         choices);
    return NULL;
}

static gboolean verdicts_in(gpointer data)
{
    const Session *session = data;
    g_autoptr(GPtrArray) steps = session_steps(session, NULL);
    if (session->model->saved_at || !job_state_has_processes(session->job->info.state))
        return monitor_settled(session->monitor);
    if (!steps || steps->len == 0)
        return monitor_settled(session->monitor) &&
               (steps || model_now(session->model) > monitor_settings(session->monitor)->window);
    gboolean all = TRUE;
    for (guint i = 0; i < steps->len; i++) {
        const Step *step = steps->pdata[i];
        all &= step_live_ranks(step) == 0 || (step->verdict && step->verdict->settled);
    }
    return all;
}

void session_await_verdicts(const Session *session)
{
    const Settings *settings = monitor_settings(session->monitor);
    session_wait(verdicts_in, (gpointer)session, STAGES * (settings->timeout + settings->window));
}
