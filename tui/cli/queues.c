#include "backend/judge/mpi_words.h"
#include "backend/judge/queue_list.h"
#include "rmgr/base/text.h"
#include "tui/cli/output.h"
#include "tui/cli/session.h"
#include "tui/cli/waits_output.h"

static struct {
    char *ranks;
    char *snapshot;
} flags;

static const GOptionEntry options[] = {
    {"ranks", 'r', 0, G_OPTION_ARG_FILENAME, &flags.ranks, "Only these ranks: 3 or 0-7,12", "RANKS"},
    {"from", 0, 0, G_OPTION_ARG_FILENAME, &flags.snapshot, "Read a snapshot or a recording", "FILE"},
    {0},
};

static void append_line(GString *out, const char *indent, const char *raw)
{
    g_autofree char *line = text_printable(raw);
    g_string_append_printf(out, "%s%s\n", indent, line);
}

static void print_text(GString *out, const Step *step, const RankSet *only)
{
    g_autoptr(GPtrArray) entries = queue_list(step, only);
    for (guint i = 0; i < entries->len; i++) {
        const QueueEntry *entry = entries->pdata[i];
        g_autofree char *ranks = rankset_format(entry->ranks);
        g_autofree char *heading =
            g_strdup_printf("rank%s %s, %s", text_plural(rankset_count(entry->ranks)), ranks, entry->heading);
        append_line(out, "", heading);
        for (char **line = entry->lines; *line; line++)
            append_line(out, "  ", *line);
        output_flush_if_full(out);
    }
}

static void print_json(const Session *session, const GPtrArray *steps, const RankSet *only)
{
    g_autoptr(GString) out = g_string_new(NULL);
    JsonWriter json = {.out = out};
    output_json_begin(&json);
    json_string(&json, "job", session->job->info.id);
    json_array_begin(&json, "ranks");
    for (guint i = 0; i < steps->len; i++) {
        const Step *step = steps->pdata[i];
        for (guint number = 0; number < step->ranks->len; number++) {
            const Rank *rank = step_rank(step, number);
            if (rank && rank->look.mpi && rank->look.state != RANK_UNKNOWN &&
                (!only || rankset_contains(only, number)))
                queues_write_json(&json, rank);
            output_flush_if_full(out);
        }
    }
    json_array_end(&json);
    output_json_missing(&json, steps, only);
    output_json_end(&json, session->model);
}

static int run(const Invocation *invocation, GError **error)
{
    if (!flags.snapshot && !session_may_read_queues(invocation->settings, error))
        return EXIT_FAILED;
    g_autoptr(Session) session = session_open(invocation, &(Interest){0}, flags.snapshot, error);
    const Interest interest = {.depth = DEPTH_STACKS, .queues = QUEUES_OF_ALL, .urgent = TRUE};
    if (!session || !session_focus(session, invocation->arguments[0], interest, error))
        return EXIT_FAILED;
    g_autoptr(GPtrArray) steps = session_steps(session, error);
    g_autoptr(RankSet) only = steps && flags.ranks ? session_parse_ranks(steps, flags.ranks, error) : NULL;
    if (!steps || (flags.ranks && !only))
        return EXIT_FAILED;

    gboolean whole = steps->len > 0;
    g_autoptr(GString) out = g_string_new(NULL);
    for (guint i = 0; i < steps->len; i++) {
        whole &= session_await_queues(session, steps->pdata[i], only);
        g_autofree char *label = step_label(steps->pdata[i]);
        if (steps->len > 1 && !invocation->json)
            append_line(out, i ? "\nstep " : "step ", label);
        if (!invocation->json)
            print_text(out, steps->pdata[i], only);
    }
    output_flush(out);
    if (invocation->json)
        print_json(session, steps, only);
    output_problems(session->model);
    return whole ? EXIT_DONE : EXIT_PARTIAL;
}

const Command queues_command = {
    .name = "queues",
    .usage = "[JOB] [-r RANKS]",
    .summary = "List MPI's communicators, and their pending and unexpected messages",
    .description =
        "Asks a sealed copy of each rank for its communicators, the receives and sends that are pending on "
        "them, and the messages that have arrived unasked. The ranks are only read. Exits 3 if some "
        "gave no answer.",
    .options = options,
    .most_arguments = 1,
    .run = run,
};
