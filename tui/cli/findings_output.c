#include "tui/cli/findings_output.h"

#include "backend/judge/findings/findings.h"
#include "backend/monitor/usage_watch.h"
#include "rmgr/base/text.h"

enum {
    PROFILED_RANKS = 10000,
};

static const double LOAD_PATIENCE = 2; /* seconds */
static const double CHECK_PAUSE = 0.25;
static const double PROFILE_SECONDS = 2;

static gboolean loads_in(gpointer data)
{
    const GPtrArray *hosts = ((const Job *)data)->hosts;
    for (guint i = hosts->len; i-- > 0;) {
        const Host *host = hosts->pdata[i];
        if (host->contact == CONTACT_LIVE && host->load.measured_at == 0)
            return FALSE;
    }
    return TRUE;
}

static double first_look(const Step *step)
{
    double latest = 0;
    for (guint number = 0; number < step->ranks->len; number++)
        latest = MAX(latest, step_rank(step, number) ? step_rank(step, number)->life.first_look : 0);
    return latest;
}

static void watch_on(const Session *session, double until)
{
    gboolean never = FALSE;
    while (model_now(session->model) < until && findings_need_time(session->job)) {
        session_wait(session_flag_is_set, &never, CHECK_PAUSE);
        usage_update(session->model, session->job);
    }
}

void session_await_findings(const Session *session, gboolean patient, const Interest *profile_with)
{
    Job *job = session->job;
    if (session->model->saved_at)
        return;
    g_autoptr(GPtrArray) steps = job_current_steps(job);
    g_autoptr(GPtrArray) verdicts = g_ptr_array_new();
    double began = 0;
    for (guint i = 0; i < steps->len; i++) {
        Step *step = steps->pdata[i];
        g_ptr_array_add(verdicts, g_steal_pointer(&step->verdict));
        began = MAX(began, first_look(step));
    }
    session_wait(loads_in, job, LOAD_PATIENCE);
    usage_update(session->model, job);
    if (patient && profile_with && job_size(job) <= PROFILED_RANKS && findings_need_samples(job))
        session_profile(session, *profile_with,
                        MIN(PROFILE_SECONDS, monitor_settings(session->monitor)->window));
    if (patient)
        watch_on(session, MIN(began, model_now(session->model)) + monitor_settings(session->monitor)->window);
    for (guint i = 0; i < steps->len; i++) {
        Step *step = steps->pdata[i];
        verdict_free(step->verdict);
        step->verdict = verdicts->pdata[i];
    }
    usage_update(session->model, job);
}

void findings_format(const GPtrArray *findings, GString *out)
{
    for (guint i = 0; i < findings->len; i++) {
        const Finding *finding = findings->pdata[i];
        g_autofree char *kind = text_printable(finding->kind);
        g_autofree char *message = text_printable(finding->message);
        g_string_append_printf(out, "%s  %s: %s\n", i ? "" : "\nFindings\n", kind, message);
    }
}
