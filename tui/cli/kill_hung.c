#include "backend/judge/hang_report.h"
#include "backend/monitor/hang_kill.h"
#include "rmgr/base/error.h"
#include "rmgr/base/text.h"
#include "tui/cli/confirm.h"
#include "tui/cli/kill.h"
#include "tui/cli/output.h"

#include <stdio.h>

typedef struct {
    gboolean done;
    HangKillResult result; /* borrows from the HangKill */
} Waiting;

static void on_progress(const char *message, G_GNUC_UNUSED gpointer data)
{
    output_note("%s", message);
}

static void on_done(const HangKillResult *result, gpointer waiting)
{
    *(Waiting *)waiting = (Waiting){TRUE, *result};
}

static gboolean ask(const Killing *killing, const Step *step, const GArray *targets, gboolean whole_job,
                    GError **error)
{
    g_autofree char *held = text_duration(step->verdict->held_for);
    if (step->verdict->held_for < monitor_settings(killing->session->monitor)->hung_for)
        output_note("this hang has been watched only briefly, for %s; a long pause would look the same",
                    held);
    if (!whole_job)
        kill_list_targets(targets);
    if (!whole_job && step_live_ranks(step) > targets->len)
        output_note("most launchers end all other ranks when one is killed");
    g_autofree char *question =
        whole_job ? g_strdup_printf("End the whole of job %s?", step->job->info.id)
                  : g_strdup_printf("Kill %u rank%s?", targets->len, text_plural(targets->len));
    return confirm(question, error);
}

/* With no single culprit, only a person or --whole-job may choose to end the job. */
static gboolean choose_scope(const Killing *killing, const Step *step, gboolean *whole_job, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (hang_kill_advisable(step, FALSE, &cause))
        return TRUE;
    *whole_job = g_error_matches(cause, RANKTOP_ERROR, RANKTOP_ERROR_GONE);
    if (*whole_job && killing->whole_job)
        return TRUE;
    return fail(error, RANKTOP_ERROR_DENIED, "%s%s", cause->message,
                *whole_job ? "; add --whole-job to end the job" : "");
}

static gboolean end_the_rest(const Killing *killing, const Step *step, guint left)
{
    Job *job = killing->session->job;
    g_autofree char *question = g_strdup_printf("%u other rank%s hang%s on. End job %s?", left,
                                                text_plural(left), left == 1 ? "s" : "", job->info.id);
    g_autoptr(GError) error = NULL;
    const gboolean wanted = hang_kill_others_hang(step, NULL) &&
                            (killing->whole_job || (!killing->yes && confirm(question, NULL)));
    if (wanted && kill_cancel_job(killing, job, &error))
        return TRUE;
    if (error)
        output_note("%s", error->message);
    output_note("%u other rank%s still running; 'ranktop kill %s --cancel' ends the job", left,
                left == 1 ? " is" : "s are", job->info.id);
    return FALSE;
}

static gboolean is_chosen(const Killing *killing)
{
    return !killing->yes || killing->session->step_id;
}

static int carry_out(const Killing *killing, Step *step, GArray *shown, gboolean whole_job, GError **error)
{
    Monitor *monitor = killing->session->monitor;
    Waiting waiting = {0};
    const HangKillOptions options = {.shown = shown,
                                     .whole_job = whole_job,
                                     .chosen = is_chosen(killing),
                                     .hung_for = killing->yes ? monitor_settings(monitor)->hung_for : 0};
    g_autoptr(HangKill) kill =
        hang_kill_start(monitor, step, &options, &(HangKillListener){on_progress, on_done, &waiting});
    session_wait(session_flag_is_set, &waiting.done, 0);
    const HangKillResult *result = &waiting.result;
    if (result->error)
        return fail(error, RANKTOP_ERROR_FAILED, "%s", result->error->message);
    if (result->survivors)
        output_note("%u rank%s not seen to end, even after KILL", result->survivors,
                    result->survivors == 1 ? " was" : "s were");
    else if (!whole_job)
        output_note("the hung rank%s ended", result->targets->len == 1 ? " has" : "s have");

    const gboolean cancelled =
        whole_job || (result->left_running && end_the_rest(killing, step, result->left_running));
    g_autoptr(GPtrArray) jobs = g_ptr_array_new();
    if (cancelled)
        g_ptr_array_add(jobs, step->job);
    return kill_print(killing,
                      &(KillOutcome){"hung", "TERM", result->targets, jobs, result->report, result->snapshot,
                                     result->survivors, cancelled ? 0 : result->left_running});
}

static gboolean no_wait_is_open(gpointer session)
{
    g_autoptr(GPtrArray) steps = session_steps(session, NULL);
    gboolean open = FALSE;
    for (guint i = 0; steps && i < steps->len; i++) {
        const Verdict *verdict = ((const Step *)steps->pdata[i])->verdict;
        if (verdict && verdict->kind == VERDICT_HUNG)
            continue;
        if (!verdict || !g_str_equal(verdict->cause, CAUSE_WAITING_OUTSIDE))
            return TRUE;
        open = TRUE;
    }
    return !open;
}

/* A wait for something outside the job is a hang only once it has lasted. */
static void outlast_outside_waits(Session *session)
{
    if (no_wait_is_open(session))
        return;
    g_autofree char *needed = text_duration(monitor_settings(session->monitor)->hung_for);
    output_note("the job waits for something outside it; watching until it has for %s (--hung-for)", needed);
    session_wait(no_wait_is_open, session, 0);
    session_await_verdicts(session);
}

int kill_hung(const Killing *killing, const char *job, GError **error)
{
    Session *session = killing->session;
    if (!session_select(session, job, (Interest){.depth = DEPTH_LIFE, .urgent = TRUE}, error))
        return EXIT_FAILED;
    session_await_verdicts(session);
    outlast_outside_waits(session);
    g_autoptr(GPtrArray) steps = session_steps(session, error);
    Step *step = steps_worst(steps);
    gboolean whole_job = FALSE;
    if (!steps || !choose_scope(killing, step, &whole_job, error))
        return EXIT_FAILED;

    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *label = step_label(step);
    verdict_format(step->verdict, label, text);
    fputs(text->str, stderr);
    g_autoptr(GArray) targets = hang_kill_targets(step);
    g_autoptr(GError) moving = NULL;
    if (!session->step_id && !hang_kill_others_hang(step, &moving) && (whole_job || !is_chosen(killing)))
        return fail(error, RANKTOP_ERROR_DENIED, "%s; 'ranktop kill %s%s' ends %s all the same",
                    moving->message, whole_job ? step->job->info.id : label,
                    whole_job ? " --cancel" : " --hung", whole_job ? "the job" : "its suspects");
    if (moving)
        output_note("another step of this job is not hung, so this one may just be idle");
    if (killing->dry_run) {
        g_autoptr(GPtrArray) jobs = g_ptr_array_new();
        if (whole_job)
            g_ptr_array_add(jobs, session->job);
        return kill_print(killing, &(KillOutcome){"hung", "TERM", targets, jobs});
    }
    if (!killing->yes && !ask(killing, step, targets, whole_job, error))
        return EXIT_FAILED;
    return carry_out(killing, step, targets, whole_job, error);
}
