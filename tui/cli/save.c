#include "backend/judge/classes.h"
#include "backend/monitor/evidence.h"
#include "backend/snapshot/snapshot.h"
#include "backend/system/private_file.h"
#include "rmgr/base/error.h"
#include "tui/cli/findings_output.h"
#include "tui/cli/output.h"
#include "tui/cli/session.h"

enum {
    DETAILED_RANKS = 256, /* of each step */
};

static struct {
    char *file;
    char *profile;
    gboolean environment;
} flags;

static const GOptionEntry options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &flags.file, "The file to write", "FILE"},
    {"profile", 0, 0, G_OPTION_ARG_FILENAME, &flags.profile, "Also profile the job for this long", "TIME"},
    {"environment", 0, 0, G_OPTION_ARG_NONE, &flags.environment,
     "Keep environment values, which may hold tokens", NULL},
    {0},
};

typedef struct {
    const Session *session;
    GString *contents;
} Saving;

/* Every rank of a small step; of a large one, the first of each class, the odd ones first. */
static void choose_detailed(const Step *step, GPtrArray *ranks)
{
    g_autoptr(GPtrArray) classes = classes_of(step, NULL);
    const gboolean small = step->size <= DETAILED_RANKS;
    for (guint i = 0; i < (small ? step->size : MIN(classes->len, DETAILED_RANKS)); i++) {
        Rank *rank = step_rank(
            step, small ? i : rankset_first(((const Class *)classes->pdata[classes->len - 1 - i])->ranks));
        if (rank)
            g_ptr_array_add(ranks, rank);
    }
}

static gboolean details_in(gpointer data)
{
    const GPtrArray *ranks = data;
    for (guint i = 0; i < ranks->len; i++) {
        const Rank *rank = ranks->pdata[i];
        if (!rank->detail && rank->look.state != RANK_UNKNOWN && !rank_state_ended(rank->look.state))
            return FALSE;
    }
    return TRUE;
}

static void on_log(const GString *log, gpointer data)
{
    Saving *saving = data;
    saving->contents = (flags.environment ? snapshot_format_revealing : snapshot_format)(
        saving->session->model, saving->session->job, log);
}

static gboolean has_contents(gpointer saving)
{
    return ((const Saving *)saving)->contents != NULL;
}

static GString *gather(const Session *session, const GPtrArray *steps)
{
    g_autoptr(GPtrArray) detailed = g_ptr_array_new();
    for (guint i = 0; i < steps->len; i++)
        choose_detailed(steps->pdata[i], detailed);
    for (guint i = 0; i < detailed->len; i++)
        monitor_fetch_detail(session->monitor, detailed->pdata[i], flags.environment);
    session_wait(details_in, detailed, monitor_settings(session->monitor)->timeout);
    Saving saving = {.session = session};
    evidence_fetch_log(session->monitor, session->job, on_log, &saving);
    session_wait(has_contents, &saving, 0);
    return saving.contents;
}

static int run(const Invocation *invocation, GError **error)
{
    if (!flags.file || g_str_equal(flags.file, "-"))
        return fail(error, RANKTOP_ERROR_USAGE, "name the file to write: 'ranktop save JOB -o FILE'");
    double seconds = 0;
    if (flags.profile && !session_parse_profile_time(flags.profile, &seconds, error))
        return EXIT_USAGE;
    g_autoptr(Session) session = session_open(invocation, &(Interest){.nodes = TRUE}, NULL, error);
    const Interest interest = {.depth = DEPTH_LIFE,
                               .threads = TRUE,
                               .queues = QUEUES_OF_WAITERS,
                               .nodes = TRUE,
                               .usage = TRUE,
                               .urgent = TRUE};
    if (!session || !session_select(session, invocation->arguments[0], interest, error))
        return EXIT_FAILED;
    session_await_verdicts(session);
    session_settle(session);
    if (flags.profile)
        session_profile(session, interest, seconds);
    session_await_findings(session, TRUE, NULL);
    g_autoptr(GPtrArray) steps = session_steps(session, error);
    g_autoptr(GString) contents = steps ? gather(session, steps) : NULL;
    if (!contents || !private_file_write(flags.file, contents, error))
        return EXIT_FAILED;

    output_problems(session->model);
    if (invocation->json) {
        JsonWriter json = {.out = g_string_truncate(contents, 0)};
        output_json_begin(&json);
        json_string(&json, "job", session->job->info.id);
        json_string(&json, "file", flags.file);
        output_json_end(&json, session->model);
    } else {
        output_note("saved job %s; 'ranktop open %s' shows it", session->job->info.id, flags.file);
    }
    return session_is_partial(session) ? EXIT_PARTIAL : EXIT_DONE;
}

const Command save_command = {
    .name = "save",
    .usage = "JOB -o FILE [--profile TIME] [--environment]",
    .summary = "Keep a job's state in a snapshot",
    .description =
        "Writes the job's tables, stacks, verdict, events and the end of its output to a file that only you "
        "can read. 'ranktop open' browses it; ps, stack, why and profile take it with --from.",
    .options = options,
    .most_arguments = 1,
    .run = run,
};
