#include "backend/snapshot/recording.h"
#include "backend/system/private_file.h"
#include "rmgr/base/error.h"
#include "rmgr/base/text.h"
#include "tui/cli/output.h"
#include "tui/cli/session.h"

#include <glib-unix.h>

enum {
    DEFAULT_WINDOWS = 4,
};

static struct {
    char *file;
    char *time;
} flags;

static const GOptionEntry options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &flags.file, "The file to write", "FILE"},
    {"for", 0, 0, G_OPTION_ARG_FILENAME, &flags.time, "How long to record; four windows by default", "TIME"},
    {0},
};

typedef struct {
    const Session *session;
    Recorder *recorder;
    guint looks;
    gboolean interrupted;
} Recording;

static void on_observed(const Rank *rank, const Observation *observation, gpointer data)
{
    Recording *recording = data;
    if (!recorder_is_full(recording->recorder))
        recorder_add(recording->recorder, rank, observation);
    recording->looks++;
}

static gboolean on_stop_signal(gpointer recording)
{
    ((Recording *)recording)->interrupted = TRUE;
    return G_SOURCE_CONTINUE;
}

static gboolean must_stop(gpointer data)
{
    const Recording *recording = data;
    return recording->interrupted || recorder_is_full(recording->recorder) ||
           job_state_ended(recording->session->job->info.state);
}

static void print_outcome(const Invocation *invocation, const Recording *recording)
{
    const Session *session = recording->session;
    output_problems(session->model);
    if (recorder_is_full(recording->recorder))
        output_note("stopped early, at the limit of %d MB of observations", RECORDING_LOOK_BYTES >> 20);
    if (!invocation->json) {
        output_note("recorded %u looks at job %s; 'ranktop why --from %s' judges them", recording->looks,
                    session->job->info.id, flags.file);
        return;
    }
    g_autoptr(GString) out = g_string_new(NULL);
    JsonWriter json = {.out = out};
    output_json_begin(&json);
    json_string(&json, "job", session->job->info.id);
    json_string(&json, "file", flags.file);
    json_integer(&json, "looks", recording->looks);
    output_json_end(&json, session->model);
}

/* A wrong path is better found before the wait than after it. */
static gboolean check_file(GError **error)
{
    if (!flags.file || g_str_equal(flags.file, "-"))
        return fail(error, RANKTOP_ERROR_USAGE, "name the file to write: 'ranktop record JOB -o FILE'");
    g_autofree char *folder = g_path_get_dirname(flags.file);
    return (access(folder, W_OK | X_OK) == 0 && !g_file_test(flags.file, G_FILE_TEST_IS_DIR)) ||
           fail(error, RANKTOP_ERROR_FAILED, "cannot write %s: name a file in a folder that you may write to",
                flags.file);
}

static int run(const Invocation *invocation, GError **error)
{
    double seconds = DEFAULT_WINDOWS * invocation->settings->window;
    if (!check_file(error) || (flags.time && !text_parse_duration(flags.time, &seconds, error)))
        return EXIT_FAILED;
    if (seconds <= 0)
        return fail(error, RANKTOP_ERROR_USAGE, "--for needs a time above 0, such as 30s");
    g_autoptr(Recorder) recorder = recorder_new();
    g_autoptr(Session) session = session_open(invocation, &(Interest){.nodes = TRUE}, NULL, error);
    Recording recording = {session, recorder};
    const Interest interest = {.depth = DEPTH_LIFE,
                               .queues = QUEUES_OF_WAITERS,
                               .nodes = TRUE,
                               .urgent = TRUE,
                               .observed = on_observed,
                               .data = &recording};
    if (!session || !session_select(session, invocation->arguments[0], interest, error))
        return EXIT_FAILED;
    session_settle(session);
    g_autoptr(GPtrArray) steps = session_steps(session, error);
    if (!steps)
        return EXIT_FAILED;
    const guint signals[] = {g_unix_signal_add(SIGINT, on_stop_signal, &recording),
                             g_unix_signal_add(SIGTERM, on_stop_signal, &recording)};
    session_wait(must_stop, &recording, seconds);
    g_autoptr(GString) contents = recorder_finish(recorder, session->model, session->job);
    const gboolean written = private_file_write(flags.file, contents, error);
    for (guint i = 0; i < G_N_ELEMENTS(signals); i++)
        g_source_remove(signals[i]);
    if (!written)
        return EXIT_FAILED;
    print_outcome(invocation, &recording);
    return session_is_partial(session) ? EXIT_PARTIAL : EXIT_DONE;
}

const Command record_command = {
    .name = "record",
    .usage = "JOB -o FILE [--for TIME]",
    .summary = "Keep all that a verdict rests on, to judge it again",
    .description =
        "Watches the job and writes every observation to a file that only you can read. It holds stacks, "
        "counters and digests, and none of the program's data or environment. Ctrl-C ends it early and keeps "
        "it.\n\n"
        "'ranktop why --from FILE' judges it afresh, with any --window. Send it along with a report of a "
        "wrong verdict.",
    .options = options,
    .most_arguments = 1,
    .run = run,
};
