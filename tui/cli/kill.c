#include "tui/cli/kill.h"

#include "rmgr/base/error.h"
#include "rmgr/base/signals.h"
#include "rmgr/base/text.h"
#include "tui/cli/confirm.h"
#include "tui/cli/output.h"

#include <signal.h>

static struct {
    char *ranks;
    char *signal;
    gboolean hung;
    gboolean cancel;
    gboolean whole_job;
    gboolean yes;
    gboolean dry_run;
} flags;

static const GOptionEntry options[] = {
    {"ranks", 'r', 0, G_OPTION_ARG_FILENAME, &flags.ranks, "Only these ranks: 3 or 0-7,12", "RANKS"},
    {"signal", 's', 0, G_OPTION_ARG_FILENAME, &flags.signal, "TERM (the default), sigusr1 or 9", "SIGNAL"},
    {"hung", 0, 0, G_OPTION_ARG_NONE, &flags.hung, "Kill the ranks that hang the job, if it hangs", NULL},
    {"whole-job", 0, 0, G_OPTION_ARG_NONE, &flags.whole_job,
     "With --hung: end the job if no single rank is to blame, or the others hang on", NULL},
    {"cancel", 0, 0, G_OPTION_ARG_NONE, &flags.cancel, "End the job through its scheduler", NULL},
    {"yes", 'y', 0, G_OPTION_ARG_NONE, &flags.yes, "Do not ask", NULL},
    {"dry-run", 0, 0, G_OPTION_ARG_NONE, &flags.dry_run, "List what would be hit, and send nothing", NULL},
    {0},
};

gboolean kill_cancel_job(const Killing *killing, Job *job, GError **error)
{
    ActionWait wait = {0};
    return actions_apply(killing->session->monitor, job, ACTION_CANCEL, session_action_done, &wait, error) &&
           session_await_action(&wait, error);
}

/* An array's id stands for all its tasks. */
static GPtrArray *jobs_to_cancel(Session *session, const char *typed, GError **error)
{
    g_autoptr(GPtrArray) jobs = monitor_find_array(session->monitor, typed);
    if (jobs->len) {
        session->job = jobs->pdata[0];
        return g_steal_pointer(&jobs);
    }
    if (!session_find(session, typed, error))
        return NULL;
    const JobInfo *info = &session->job->info;
    if (session->step_id)
        fail(error, RANKTOP_ERROR_USAGE, "--cancel ends a whole job: name %s, or signal the step without it",
             info->id);
    else if (job_state_ended(info->state))
        fail(error, RANKTOP_ERROR_GONE, "job %s has ended already: it is %s", info->id,
             job_state_name(info->state));
    else if (!actions_cancel_needs_ranks(session->monitor, session->job) ||
             session_focus(session, typed, (Interest){.depth = DEPTH_RANKS, .urgent = TRUE}, error))
        g_ptr_array_add(jobs, session->job);
    return jobs->len ? g_steal_pointer(&jobs) : NULL;
}

static int cancel(const Killing *killing, const char *typed, GError **error)
{
    g_autoptr(GPtrArray) jobs = jobs_to_cancel(killing->session, typed, error);
    if (!jobs)
        return EXIT_FAILED;
    g_autoptr(GString) question = g_string_new("Cancel");
    for (guint i = 0; i < jobs->len; i++) {
        const JobInfo *info = &((const Job *)jobs->pdata[i])->info;
        g_string_append_printf(question, "%s job %s (%s, %s%s%s)", i ? "," : "", info->id,
                               info->name ? info->name : "no name", job_state_name(info->state),
                               info->nodes && *info->nodes ? " on " : "", info->nodes ? info->nodes : "");
    }
    if (!killing->dry_run && !killing->yes && !confirm(g_string_append_c(question, '?')->str, error))
        return EXIT_FAILED;
    /* Waiting tasks go first, or they would start in the place of those that end. */
    g_autoptr(GPtrArray) joined = actions_join_arrays(killing->session->monitor, jobs, ACTION_CANCEL);
    for (guint round = 0; round < 2 && !killing->dry_run; round++) {
        for (guint i = 0; i < joined->len; i++) {
            Job *job = joined->pdata[i];
            if ((job->info.array_tasks > 0) == (round == 0) && !kill_cancel_job(killing, job, error))
                return EXIT_FAILED;
        }
    }
    return kill_print(killing, &(KillOutcome){.action = "cancel", .jobs = jobs});
}

static void on_signalled(G_GNUC_UNUSED const GArray *targets, gpointer done)
{
    *(gboolean *)done = TRUE;
}

/* Ranks that are meant but were never seen cannot be signalled. Returns how many those are. */
static guint note_unseen(const Step *step, const RankSet *ranks)
{
    g_autoptr(RankSet) unseen = rankset_new();
    for (guint number = 0; number < step->size; number++)
        if (!step_rank(step, number) && (!ranks || rankset_contains(ranks, number)))
            rankset_add(unseen, number);
    g_autofree char *text = rankset_format_brief(unseen, RANKSET_BRIEF);
    if (*text)
        output_note("rank%s %s cannot be signalled: no such process was seen",
                    text_plural(rankset_count(unseen)), text);
    return rankset_count(unseen);
}

static int send_signal(const Killing *killing, const char *typed, int number, GError **error)
{
    Session *session = killing->session;
    if (!session_focus(session, typed, (Interest){.depth = DEPTH_RANKS}, error))
        return EXIT_FAILED;
    g_autoptr(GPtrArray) steps = session_steps(session, error);
    if (!steps && !job_state_ended(session->job->info.state))
        g_prefix_error(error, "nothing to signal, though --cancel ends it: ");
    g_autoptr(RankSet) ranks = steps && flags.ranks ? session_parse_ranks(steps, flags.ranks, error) : NULL;
    if (!steps || (flags.ranks && !ranks))
        return EXIT_FAILED;
    g_autoptr(GArray) targets = targets_new();
    guint unseen = steps->len == 0;
    for (guint i = 0; i < steps->len; i++) {
        targets_add_step(targets, steps->pdata[i], ranks);
        unseen += note_unseen(steps->pdata[i], ranks);
    }
    if (targets->len == 0 && !session_is_partial(session))
        return fail(error, RANKTOP_ERROR_GONE, "nothing was sent: those ranks have ended");

    const gboolean sending = !killing->dry_run && targets->len;
    g_autofree char *question = g_strdup_printf("Send %s to %s %u rank%s of job %s?", signal_name(number),
                                                targets->len == 1 ? "this" : "these", targets->len,
                                                text_plural(targets->len), session->job->info.id);
    if (sending && !killing->yes && confirm_possible(NULL))
        kill_list_targets(targets);
    gboolean done = !sending;
    if (sending && ((!killing->yes && !confirm(question, error)) ||
                    !actions_signal(session->monitor, targets, number, on_signalled, &done, error)))
        return EXIT_FAILED;
    session_wait(session_flag_is_set, &done, 0);
    const int code = kill_print(killing, &(KillOutcome){"signal", signal_name(number), targets});
    return code == EXIT_DONE && unseen ? EXIT_PARTIAL : code;
}

static gboolean check_flags(const Invocation *invocation, GError **error)
{
    if (!invocation->arguments[0])
        return fail(error, RANKTOP_ERROR_USAGE,
                    "name the job to signal: 'ranktop kill JOB'; 'ranktop ps' lists them");
    if ((flags.ranks != NULL) + flags.hung + flags.cancel > 1)
        return fail(error, RANKTOP_ERROR_USAGE, "give only one of -r RANKS, --hung and --cancel");
    if (flags.signal && (flags.hung || flags.cancel))
        return fail(error, RANKTOP_ERROR_USAGE,
                    "--hung and --cancel choose their own signals: leave out -s, or use -r RANKS");
    return !flags.whole_job || flags.hung ||
           fail(error, RANKTOP_ERROR_USAGE,
                "--whole-job goes with --hung; without -r a signal reaches every rank anyway");
}

static int run(const Invocation *invocation, GError **error)
{
    const int number = flags.signal ? signal_parse(flags.signal, error) : SIGTERM;
    if (!number || !check_flags(invocation, error))
        return EXIT_USAGE;
    const char *job = invocation->arguments[0];
    g_autoptr(Session) session = session_open(invocation, &(Interest){0}, NULL, error);
    const gboolean yes = flags.yes || (flags.hung && invocation->settings->no_confirm);
    if (!session || (!flags.dry_run && !actions_allowed(session->monitor, error)))
        return EXIT_FAILED;
    const Killing killing = {session, invocation->json, yes, flags.dry_run, flags.whole_job};
    if (flags.hung && !yes && !flags.dry_run && !confirm_possible(error))
        return EXIT_USAGE;
    if (flags.hung)
        return kill_hung(&killing, job, error);
    return flags.cancel ? cancel(&killing, job, error) : send_signal(&killing, job, number, error);
}

const Command kill_command = {
    .name = "kill",
    .usage = "JOB [-r RANKS | --hung | --cancel] [-s SIGNAL] [--yes] [--dry-run]",
    .summary = "Signal ranks, kill the hung ones, or cancel a job",
    .description =
        "Signals some ranks, or every rank once and no launcher daemon. It lists what will be hit and asks; "
        "off a terminal it needs --yes.\n\n"
        "--hung kills only if the verdict is 'hung', writes a report first, and sends TERM and then KILL. "
        "With --yes the hang must have lasted --hung-for, and ranktop watches until it has.",
    .options = options,
    .most_arguments = 1,
    .run = run,
};
