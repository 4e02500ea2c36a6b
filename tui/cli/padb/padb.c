/* `ranktop padb`: padb's modes, each a use of the session that ranktop's own commands run on. */
#include "backend/inspect/core/postmortem.h"
#include "backend/judge/classes.h"
#include "backend/judge/hang_report.h"
#include "backend/monitor/actions.h"
#include "backend/system/system_io.h"
#include "rmgr/base/error.h"
#include "rmgr/base/text.h"
#include "rmgr/launchers/launcher.h"
#include "tui/cli/output.h"
#include "tui/cli/padb/arguments.h"
#include "tui/cli/padb/queues.h"
#include "tui/cli/padb/shapes.h"
#include "tui/cli/stack_variables.h"

#include <unistd.h>

#define CLEAR_SCREEN "\033[H\033[2J"

/* The ranks of one step that a mode is to work on. */
typedef struct {
    const PadbOptions *options;
    Session *session;
    const Step *step;
    const RankSet *only; /* NULL for all */
    GString *out;
    gboolean partial;
} Work;

static gboolean is_chosen(const Work *work, const Rank *rank)
{
    return rank && !rank_state_ended(rank->look.state) &&
           (!work->only || rankset_contains(work->only, rank->number));
}

static void note_ranks(Work *work, const RankSet *ranks, const char *reason)
{
    g_autofree char *ranges = rankset_format(ranks);
    output_note("rank%s %s: %s", text_plural(rankset_count(ranks)), ranges, reason);
    work->partial = TRUE;
}

static void show_stacks(Work *work)
{
    const gboolean with_variables = work->options->shows_params || work->options->shows_locals;
    if (with_variables)
        stack_fetch_variables(work->session, work->step, work->only, FALSE);
    padb_format_stacks(work->step, work->only, work->options, work->out);
    work->partial |= with_variables && !stack_note_variables(work->step, work->only);
    g_autoptr(GPtrArray) missing = classes_missing(work->step, work->only);
    for (guint i = 0; i < missing->len; i++)
        note_ranks(work, ((const Missing *)missing->pdata[i])->ranks,
                   ((const Missing *)missing->pdata[i])->reason);
}

typedef struct {
    const Work *work;
    guint next; /* the ranks before it have answered */
} DetailWait;

static gboolean details_came(gpointer data)
{
    DetailWait *wait = data;
    for (; wait->next < wait->work->step->ranks->len; wait->next++) {
        const Rank *rank = step_rank(wait->work->step, wait->next);
        if (is_chosen(wait->work, rank) && !rank->detail && rank->host->contact == CONTACT_LIVE)
            return FALSE;
    }
    return TRUE;
}

static void fetch_details(Work *work)
{
    for (guint number = 0; number < work->step->ranks->len; number++) {
        Rank *rank = step_rank(work->step, number);
        if (rank)
            g_clear_pointer(&rank->detail, rank_detail_free); /* from the round before, under --watch */
        if (is_chosen(work, rank))
            monitor_fetch_detail(work->session->monitor, rank, FALSE);
    }
    session_wait(details_came, &(DetailWait){work, 0}, work->options->settings->timeout);
    g_autoptr(RankSet) silent = rankset_new();
    for (guint number = 0; number < work->step->size; number++) {
        const Rank *rank = step_rank(work->step, number);
        if ((!rank || !rank->detail) && (!work->only || rankset_contains(work->only, number)))
            rankset_add(silent, number);
    }
    if (rankset_count(silent))
        note_ranks(work, silent, "no such process answered");
}

static void on_signalled(G_GNUC_UNUSED const GArray *targets, gpointer done)
{
    *(gboolean *)done = TRUE;
}

static gboolean send_signal(Work *work, GError **error)
{
    g_autoptr(GArray) targets = targets_new();
    targets_add_step(targets, work->step, work->only);
    gboolean done = FALSE;
    if (!targets->len)
        return fail(error, RANKTOP_ERROR_GONE, "none of those ranks is running");
    if (!actions_signal(work->session->monitor, targets, work->options->signal, on_signalled, &done, error))
        return FALSE;
    session_wait(session_flag_is_set, &done, 0);
    for (guint i = 0; i < targets->len; i++)
        work->partial |= g_array_index(targets, SignalTarget, i).delivery != DELIVERY_SENT;
    g_autoptr(GPtrArray) lines = targets_describe(targets, TRUE);
    for (guint i = 0; i < lines->len; i++)
        output_note("%s", (const char *)lines->pdata[i]);
    return TRUE;
}

static gboolean show_full_report(Work *work, GError **error)
{
    g_autofree char *id = text_printable(work->step->job->info.id);
    g_string_append_printf(work->out, "padb, as ranktop " RANKTOP_VERSION "\nfull job report for job %s\n\n",
                           id);
    if (!padb_format_summary(work->step, work->only, work->options, work->out, error))
        return FALSE;
    g_string_append_c(work->out, '\n');
    show_stacks(work);
    return TRUE;
}

static gboolean show_queues(Work *work, GError **error)
{
    if (!session_may_read_queues(work->options->settings, error))
        return FALSE;
    work->partial |= !session_await_queues(work->session, work->step, work->only);
    padb_format_queues(work->step, work->only, work->options->shape, work->out);
    return TRUE;
}

static gboolean show_deadlock(Work *work, GError **error)
{
    session_await_verdicts(work->session);
    g_autofree char *label = step_label(work->step);
    if (!work->step->verdict)
        return fail(error, RANKTOP_ERROR_GONE, "no rank of job %s is running", label);
    verdict_format(work->step->verdict, label, work->out);
    waits_format(work->step, work->out);
    return TRUE;
}

static gboolean work_on_step(Work *work, GError **error)
{
    const PadbOptions *options = work->options;
    if (options->mode == PADB_KILL)
        return send_signal(work, error);
    if (options->mode == PADB_MPI_QUEUE || options->mode == PADB_DEADLOCK)
        return (options->mode == PADB_DEADLOCK ? show_deadlock : show_queues)(work, error);
    if (options->mode != PADB_STACK_TRACE)
        fetch_details(work);
    if (options->mode == PADB_FULL_REPORT)
        return show_full_report(work, error);
    if (options->mode == PADB_PROC_SUMMARY)
        return padb_format_summary(work->step, work->only, options, work->out, error);
    if (options->mode == PADB_PROC_INFO)
        padb_format_info(work->step, work->only, options, work->out);
    else if (options->mode == PADB_LIST_THREADS)
        padb_format_threads(work->step, work->only, options, work->out);
    else
        show_stacks(work);
    return TRUE;
}

static void append_heading(GString *out, const Step *step)
{
    g_autofree char *label = step_label(step);
    g_autofree char *printable = text_printable(label);
    g_string_append_printf(out, "\nCollecting information for job '%s'\n\n", printable);
}

static Interest interest_of(PadbMode mode)
{
    if (mode == PADB_MPI_QUEUE)
        return (Interest){.depth = DEPTH_STACKS, .queues = QUEUES_OF_ALL, .urgent = TRUE};
    if (mode == PADB_DEADLOCK)
        return (Interest){.depth = DEPTH_LIFE, .queues = QUEUES_OF_WAITERS, .urgent = TRUE};
    const gboolean stacks = mode == PADB_STACK_TRACE || mode == PADB_FULL_REPORT;
    return (Interest){.depth = stacks ? DEPTH_STACKS : DEPTH_RANKS, .by_name = TRUE, .urgent = TRUE};
}

/* `job` is NULL for the default one. */
static gboolean work_on_job(Work *work, const char *job, GError **error)
{
    const PadbOptions *options = work->options;
    Session *session = work->session;
    if (!session_focus(session, job, interest_of(options->mode), error))
        return FALSE;
    if (!session->step_id)
        session->step_id = g_strdup(options->step);
    g_autoptr(GPtrArray) steps = session_steps(session, error);
    g_autoptr(RankSet) only =
        steps && options->ranks->len ? session_parse_ranks(steps, options->ranks->str, error) : NULL;
    gboolean done = steps && (only || !options->ranks->len);
    work->only = only;
    for (guint i = 0; done && i < steps->len; i++) {
        work->step = steps->pdata[i];
        if (steps->len > 1 || options->jobs->len > 1)
            append_heading(work->out, work->step);
        done = work_on_step(work, error);
        output_flush(work->out);
    }
    work->only = NULL;
    return done;
}

/* Among several jobs, one that fails does not keep the others from being shown. */
static gboolean work_on_jobs(Work *work, GError **error)
{
    const GPtrArray *jobs = work->options->jobs;
    if (jobs->len <= 1)
        return work_on_job(work, jobs->len ? jobs->pdata[0] : NULL, error);
    guint failures = 0;
    for (guint i = 0; i < jobs->len; i++) {
        g_autoptr(GError) cause = NULL;
        if (!work_on_job(work, jobs->pdata[i], &cause)) {
            output_note("%s", cause->message);
            failures++;
        }
    }
    work->partial |= failures > 0;
    return failures < jobs->len ||
           fail(error, RANKTOP_ERROR_FAILED, "none of the %u jobs could be reached", jobs->len);
}

/* Adds the ids of the running jobs of resource manager `rmgr`, or of all if that is NULL. */
static void add_running_jobs(GPtrArray *ids, const Model *model, const char *rmgr)
{
    for (guint i = 0; i < model->universes->len; i++) {
        const Universe *universe = model->universes->pdata[i];
        for (guint j = 0; (!rmgr || g_str_equal(universe->rmgr, rmgr)) && j < universe->jobs->len; j++) {
            const Job *job = universe->jobs->pdata[j];
            if (job->listed && job_state_has_processes(job->info.state) && !job->info.leader)
                g_ptr_array_add(ids, g_strdup(job->info.id));
        }
    }
}

static char *join_running_jobs(const Model *model, const char *rmgr)
{
    g_autoptr(GPtrArray) ids = g_ptr_array_new_with_free_func(g_free);
    add_running_jobs(ids, model, rmgr);
    g_ptr_array_add(ids, NULL);
    g_autofree char *joined = g_strjoinv(" ", (GStrv)ids->pdata);
    return text_printable(joined);
}

static gboolean choose_jobs(PadbOptions *options, const Model *model, GError **error)
{
    if (!options->all && !options->any)
        return TRUE;
    add_running_jobs(options->jobs, model, NULL);
    if (!options->jobs->len) {
        output_problems(model);
        return fail(error, RANKTOP_ERROR_FAILED, "no active jobs could be found for user '%s'",
                    options->settings->user ? options->settings->user : model->user);
    }
    g_autofree char *ids = options->any ? join_running_jobs(model, NULL) : NULL;
    return options->all || options->jobs->len == 1 ||
           fail(error, RANKTOP_ERROR_USAGE, "more than one active job: use --all, or name one of %.300s",
                ids);
}

static Session *open_session(Settings *settings, GError **error)
{
    return session_open(&(Invocation){.settings = settings, .arguments = (char *[]){NULL}},
                        &(Interest){.urgent = TRUE}, NULL, error);
}

static int run_on_jobs(PadbOptions *options, GString *out, GError **error)
{
    g_autoptr(Session) session = open_session(options->settings, error);
    if (!session || !choose_jobs(options, session->model, error))
        return EXIT_FAILED;
    Work work = {.options = options, .session = session, .out = out};
    for (guint round = 1;; round++) {
        if (options->watch && options->clears_screen && isatty(STDOUT_FILENO))
            g_string_append(out, CLEAR_SCREEN);
        if (!work_on_jobs(&work, error))
            return EXIT_FAILED;
        output_problems(session->model);
        if (!options->watch || round == options->watch_limit)
            return work.partial || output_is_partial(session->model) ? EXIT_PARTIAL : EXIT_DONE;
        /* The agents stay between rounds, but leave the ranks alone. */
        monitor_set_interest(session->monitor, &(Interest){.job = session->job, .depth = DEPTH_RANKS});
        session_wait(session_flag_is_set, &(gboolean){FALSE}, MAX(options->interval, 0.1));
    }
}

static int show_jobs(const PadbOptions *options, GString *out, GError **error)
{
    g_autoptr(Session) session = open_session(options->settings, error);
    if (!session)
        return EXIT_FAILED;
    g_autofree char *ids = join_running_jobs(session->model, NULL);
    g_string_append_printf(out, "%s\n", ids);
    output_problems(session->model);
    return output_is_partial(session->model) ? EXIT_PARTIAL : EXIT_DONE;
}

static void describe_rmgr(const Settings *settings, const char *name, GString *out)
{
    Settings narrowed = *settings;
    narrowed.rmgr = (char *)name;
    g_autoptr(GError) error = NULL;
    g_autoptr(Session) session = open_session(&narrowed, &error);
    g_autofree char *ids = session ? join_running_jobs(session->model, NULL) : NULL;
    const GPtrArray *problems = session ? session->model->problems : NULL;
    const char *problem = error                       ? error->message
                          : problems && problems->len ? ((const Problem *)problems->pdata[0])->message
                                                      : NULL;
    g_autofree char *answer = text_printable(problem ? problem : ids);
    g_string_append_printf(out, "%s: %s\n", name, *answer ? answer : "No active jobs.");
}

static int list_rmgrs(const PadbOptions *options, GString *out)
{
    g_autofree Io *io = system_io_new(options->settings->timeout);
    for (const Scheduler *const *scheduler = schedulers_all(); *scheduler; scheduler++) {
        if ((*scheduler)->present(io))
            describe_rmgr(options->settings, (*scheduler)->name, out);
        else
            g_string_append_printf(out, "%s: Not detected on system.\n", (*scheduler)->name);
    }
    for (const Launcher *const *launcher = launchers_all(); *launcher; launcher++)
        if ((*launcher)->hosts)
            describe_rmgr(options->settings, (*launcher)->name, out);
    return EXIT_DONE;
}

static int show_core(const PadbOptions *options, GString *out, GError **error)
{
    g_autoptr(Model) model = model_new(g_get_user_name(), g_get_host_name());
    const gboolean with_variables = options->shows_params || options->shows_locals;
    g_autoptr(GArray) cores =
        postmortem_read(model, (char *[]){options->core, NULL}, options->executable, with_variables, error);
    if (!cores)
        return EXIT_FAILED;
    const Job *job = g_array_index(cores, CoreRecord, 0).rank->step->job;
    for (guint i = 0; i < job->steps->len; i++) {
        padb_format_stacks(job->steps->pdata[i], NULL, options, out);
        if (with_variables)
            stack_note_variables(job->steps->pdata[i], NULL);
    }
    output_problems(model);
    return output_is_partial(model) ? EXIT_PARTIAL : EXIT_DONE;
}

static void append_help(GString *out)
{
    g_string_append(
        out, "Usage: ranktop padb [FLAG...] [JOB...]\n\nTakes padb's flags and prints in its shapes.\n\n");
    padb_describe_flags(out);
    g_string_append(
        out,
        "\n-O takes rmgr, interval, watch-limit, watch-clears-screen, slurm-job-step, local-fd-name,\n"
        "stack-strip-above, stack-strip-below, stack-shows-params, stack-shows-locals, proc-show-header\n"
        "and any of ranktop's settings.\n");
}

static int run_mode(PadbOptions *options, GString *out, GError **error)
{
    switch (options->mode) {
    case PADB_HELP:
        append_help(out);
        return EXIT_DONE;
    case PADB_VERSION:
        g_string_append(out, "padb, as ranktop " RANKTOP_VERSION "\n");
        return EXIT_DONE;
    case PADB_LIST_RMGRS:
        return list_rmgrs(options, out);
    case PADB_SHOW_JOBS:
        return show_jobs(options, out, error);
    case PADB_CORE_STACK:
        return show_core(options, out, error);
    default:
        return run_on_jobs(options, out, error);
    }
}

static int run(const Invocation *invocation, GError **error)
{
    g_autoptr(PadbOptions) options = padb_options_read(invocation->arguments, error);
    if (!options)
        return EXIT_USAGE;
    g_autoptr(GString) out = g_string_new(NULL);
    const int code = run_mode(options, out, error);
    output_flush(out);
    return code;
}

const Command padb_command = {
    .name = "padb",
    .usage = "[FLAG...] [JOB...]",
    .summary = "Take padb's command line and print in its shapes",
    .description =
        "For scripts and habits made for padb, as in 'ranktop padb --all --stack-trace --tree'. A link to "
        "ranktop named padb does the same. 'ranktop padb --help' lists the flags.",
    .most_arguments = G_MAXUINT,
    .parse = PARSE_NOTHING,
    .run = run,
};
