#include "backend/judge/hang_report.h"
#include "backend/judge/traceback.h"
#include "backend/monitor/evidence.h"
#include "backend/protocol/usage_json.h"
#include "rmgr/base/error.h"
#include "tui/cli/findings_output.h"
#include "tui/cli/output.h"
#include "tui/cli/session.h"
#include "tui/cli/waits_output.h"
#include "tui/cli/why_array.h"
#include "tui/cli/why_idle.h"

static char *snapshot;
static char *format;
static char *log_path;

static const GOptionEntry options[] = {
    {"from", 0, 0, G_OPTION_ARG_FILENAME, &snapshot,
     "Read a snapshot, or judge a recording or a folder of PyTorch's flight-recorder dumps", "FILE"},
    {"format", 0, 0, G_OPTION_ARG_FILENAME, &format,
     "text (the default), json, or dot: who waits for whom, for Graphviz", "FORMAT"},
    {"log", 0, 0, G_OPTION_ARG_FILENAME, &log_path, "For a job that has ended: read this as its output",
     "FILE"},
    {0},
};

static void print_json(const Session *session, const Step *step, const Verdict *verdict,
                       const GPtrArray *tasks)
{
    g_autoptr(GString) out = g_string_new(NULL);
    JsonWriter json = {.out = out};
    output_json_begin(&json);
    json_string(&json, "job", session->job->info.id);
    json_string(&json, "step", step ? step->id : NULL);
    json_string(&json, "verdict", verdict_kind_name(verdict->kind));
    json_string(&json, "cause", verdict->cause);
    json_string(&json, "basis", verdict->basis);
    json_string_take(&json, "suspects", rankset_format(verdict->suspects));
    json_number(&json, "window_seconds", verdict->window);
    json_number(&json, "held_seconds", verdict->held_for);
    json_string(&json, "summary", verdict->summary);
    json_array_begin(&json, "evidence");
    for (guint i = 0; i < verdict->evidence->len; i++)
        json_string(&json, NULL, verdict->evidence->pdata[i]);
    json_array_end(&json);
    waits_write_json(&json, verdict->kind == VERDICT_PROGRESSING ? NULL : step);
    groups_write_json(&json, step);
    encode_findings(&json, session->job->findings);
    g_autoptr(GPtrArray) steps = g_ptr_array_new();
    if (step)
        g_ptr_array_add(steps, (gpointer)step);
    output_json_missing(&json, steps, NULL);
    why_idle_write(&json, session->job);
    if (tasks)
        why_array_write(&json, tasks);
    output_json_end(&json, session->model);
}

static void print_text(const Session *session, const Step *step, const Verdict *verdict,
                       const GPtrArray *tasks)
{
    if (tasks)
        why_array_print(tasks);
    g_autoptr(GString) out = g_string_new(NULL);
    g_autofree char *label = step ? step_label(step) : g_strdup(session->job->info.id);
    verdict_format(verdict, label, out);
    why_idle_format(session->job, out);
    if (step && verdict->kind != VERDICT_PROGRESSING)
        waits_format(step, out);
    if (step)
        missing_format(step, NULL, out);
    findings_format(session->job->findings, out);
    output_flush(out);
}

static void print_dot(G_GNUC_UNUSED const Session *session, const Step *step, const Verdict *verdict,
                      G_GNUC_UNUSED const GPtrArray *tasks)
{
    g_autoptr(GString) out = g_string_new(NULL);
    waits_write_dot(out, step, verdict);
    output_flush(out);
}

/* `tasks` is NULL unless a whole array was judged. */
typedef void (*Print)(const Session *session, const Step *step, const Verdict *verdict,
                      const GPtrArray *tasks);

static Print choose_format(gboolean json, GError **error)
{
    g_autofree char *name = g_ascii_strdown(format ? g_strstrip(format) : json ? "json" : "text", -1);
    if (g_str_equal(name, "json"))
        return print_json;
    if (json)
        fail(error, RANKTOP_ERROR_USAGE, "give either --json or --format %s", format);
    else if (g_str_equal(name, "text") || g_str_equal(name, "dot"))
        return g_str_equal(name, "dot") ? print_dot : print_text;
    else
        fail(error, RANKTOP_ERROR_USAGE, "no format '%s': there are text, json, dot", format);
    return NULL;
}

static void advise(const GPtrArray *steps, const Step *told, gboolean may_act)
{
    for (guint i = 0; told && i < steps->len; i++) {
        const Step *step = steps->pdata[i];
        g_autofree char *label = step_label(step);
        if (step != told && step->verdict)
            output_note("step %s is %s; 'ranktop why %s' tells more", label,
                        verdict_kind_name(step->verdict->kind), label);
        else if (step == told && step->verdict->kind == VERDICT_HUNG && may_act)
            output_note("'ranktop stack %s' shows the calls; 'ranktop kill %s --hung' ends the hang", label,
                        label);
    }
}

static Verdict *verdict_without_ranks(const GPtrArray *steps, const GError *cause)
{
    if (steps && steps->len == 0)
        return verdict_new(VERDICT_UNKNOWN, "unreachable",
                           "no rank could be seen, since the job's nodes do not answer");
    return verdict_new(VERDICT_UNKNOWN, "no-ranks", cause ? cause->message : "all ranks have ended");
}

typedef struct {
    gboolean done;
    char *exception;
} LogSearch;

static void on_log(const GString *log, gpointer data)
{
    *(LogSearch *)data = (LogSearch){TRUE, log ? traceback_describe(log) : NULL};
}

/* The line at which a Python rank gave up is known only to the job's output. */
static void add_exception(const Session *session, const Step *step)
{
    if (!step || (!g_str_equal(step->verdict->cause, "early-finalize") &&
                  !g_str_equal(step->verdict->cause, "missing-rank")))
        return;
    LogSearch search = {0};
    if (session->model->saved_at)
        on_log(session->job->saved_log, &search);
    else
        evidence_fetch_log(session->monitor, session->job, on_log, &search);
    session_wait(session_flag_is_set, &search.done, 0);
    g_autofree char *exception = search.exception;
    if (exception && step->verdict)
        g_ptr_array_add(step->verdict->evidence,
                        g_strconcat("the last Python exception in the job's output: ", exception, NULL));
}

static int run(const Invocation *invocation, GError **error)
{
    static const ExitCode codes[VERDICT_KIND_COUNT] = {[VERDICT_PROGRESSING] = EXIT_DONE,
                                                       [VERDICT_UNKNOWN] = EXIT_UNKNOWN,
                                                       [VERDICT_SLOW] = EXIT_SLOW,
                                                       [VERDICT_HUNG] = EXIT_HUNG};
    const Print print = choose_format(invocation->json, error);
    g_autoptr(Session) session = print ? session_open(invocation, &(Interest){0}, snapshot, error) : NULL;
    const Interest interest = {
        .depth = DEPTH_LIFE, .queues = QUEUES_OF_WAITERS, .usage = TRUE, .urgent = TRUE};
    g_autoptr(GPtrArray) tasks =
        session ? why_array_judge(session, invocation->arguments[0], interest) : NULL;
    if (!session || (!tasks && !why_idle_select(session, invocation->arguments[0], interest, error)))
        return EXIT_FAILED;
    if (!tasks)
        session_await_verdicts(session);
    why_idle_await(session, log_path);

    g_autoptr(GError) cause = NULL;
    g_autoptr(GPtrArray) steps = session_steps(session, &cause);
    if (g_error_matches(cause, RANKTOP_ERROR, RANKTOP_ERROR_USAGE)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return EXIT_USAGE;
    }
    add_exception(session, steps_worst(steps));
    if (steps_worst(steps))
        session_await_findings(session, !tasks && steps_worst(steps)->verdict->kind == VERDICT_PROGRESSING,
                               &interest);
    const Step *step = steps_worst(steps);
    g_autoptr(Verdict) fallback = verdict_without_ranks(steps, cause);
    Verdict *verdict = step ? step->verdict : fallback;
    why_idle_explain(session, verdict);
    print(session, step, verdict, tasks);
    if (print == print_text)
        advise(steps, step, !session->model->saved_at && !invocation->last_look);
    if (session->model->saved_at && !verdict->settled)
        output_note("the file ends before a verdict; a recording may give one with a shorter --window");
    output_problems(session->model);
    return (int)codes[verdict->kind];
}

const Command why_command = {
    .name = "why",
    .usage = "[JOB] [--window TIME] [--format FORMAT]",
    .summary = "Say whether a job hangs and who is to blame, why it died, or why it waits",
    .description = "Watches the job for up to --window and gives a verdict with its evidence. Exits 0 if it "
                   "is progressing, 10 if hung, 11 if slow and 12 if unknown. For an array it judges every "
                   "running task, and lists the odd ones first.\n\n"
                   "For a job that has ended it says what happened, and for one that waits why and until "
                   "when; both exit 12.",
    .options = options,
    .most_arguments = 1,
    .run = run,
};
