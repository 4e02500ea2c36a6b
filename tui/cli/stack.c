#include "rmgr/base/error.h"
#include "tui/cli/output.h"
#include "tui/cli/stack_formats.h"
#include "tui/cli/stack_variables.h"

typedef struct {
    const char *name;
    void (*print)(const StackScope *scope, GString *out);
    gboolean has_variables;
} Format;

static const Format formats[] = {
    {"tree", stack_print_tree, TRUE},
    {"json", stack_print_json, TRUE},
    {"folded", stack_print_folded},
    {"dot", stack_print_dot},
};

static struct {
    char *ranks;
    char *format;
    char *snapshot;
    char **cores;
    char *program;
    gboolean threads;
    gboolean full;
    gboolean locals;
} flags;

static const GOptionEntry options[] = {
    {"ranks", 'r', 0, G_OPTION_ARG_FILENAME, &flags.ranks, "Only these ranks: 3 or 0-7,12", "RANKS"},
    {"threads", 0, 0, G_OPTION_ARG_NONE, &flags.threads, "All threads, and not only the main one", NULL},
    {"full", 0, 0, G_OPTION_ARG_NONE, &flags.full, "Open the folds: MPI's insides and start-up frames", NULL},
    {"locals", 0, 0, G_OPTION_ARG_NONE, &flags.locals,
     "Also arguments and local variables, which may hold secrets", NULL},
    {"format", 0, 0, G_OPTION_ARG_FILENAME, &flags.format,
     "tree (the default), json, folded for flame graphs, or dot for Graphviz", "FORMAT"},
    {"from", 0, 0, G_OPTION_ARG_FILENAME, &flags.snapshot, "Read a snapshot", "FILE"},
    {"core", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags.cores, "Read core files, or folders of them",
     "FILE..."},
    {"exe", 0, 0, G_OPTION_ARG_FILENAME, &flags.program, "The cores' program, if it has moved", "FILE"},
    {0},
};

static const Format *choose_format(gboolean json, GError **error)
{
    const char *names[G_N_ELEMENTS(formats) + 1] = {0};
    for (gsize i = 0; i < G_N_ELEMENTS(formats); i++)
        names[i] = formats[i].name;
    const int index = output_choose_format(names, flags.format, json, error);
    return index < 0 ? NULL : &formats[index];
}

/* Why some stacks are less than whole, each reason once. */
static void note_obstacles(const StackScope *scope)
{
    g_autoptr(GHashTable) told = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < scope->steps->len; i++) {
        const Step *step = scope->steps->pdata[i];
        for (guint number = 0; number < step->ranks->len; number++) {
            const Rank *rank = step_rank(step, number);
            const gboolean shown =
                rank && (!scope->options.ranks || rankset_contains(scope->options.ranks, number));
            if (shown && rank->look.stack && rank->look.obstacle &&
                g_hash_table_add(told, rank->look.obstacle))
                output_note("rank %u: %s", number, rank->look.obstacle);
        }
    }
}

static gboolean is_whole(const StackScope *scope)
{
    gboolean whole = scope->steps->len > 0 && !(flags.cores && scope->session->model->problems->len > 0);
    for (guint i = 0; whole && i < scope->steps->len; i++) {
        g_autoptr(GPtrArray) missing = classes_missing(scope->steps->pdata[i], scope->options.ranks);
        whole = missing->len == 0;
    }
    return whole;
}

static gboolean check_locals(const Format *format, GError **error)
{
    if (flags.locals && flags.snapshot)
        return fail(error, RANKTOP_ERROR_USAGE,
                    "a snapshot holds no variables: give --locals a running JOB, or --core FILE");
    return !flags.locals || format->has_variables ||
           fail(error, RANKTOP_ERROR_USAGE, "--format %s has no place for --locals: use tree or json",
                format->name);
}

static gboolean check_source(const Invocation *invocation, GError **error)
{
    if (flags.cores)
        return !flags.snapshot || fail(error, RANKTOP_ERROR_USAGE, "give either --core or --from");
    if (flags.program)
        return fail(error, RANKTOP_ERROR_USAGE, "--exe needs --core FILE");
    return invocation->argument_count <= 1 ||
           fail(error, RANKTOP_ERROR_USAGE, "'%s' is one argument too many: give one JOB, or --core FILE...",
                invocation->arguments[1]);
}

static Session *open_cores(const Invocation *invocation, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (char **path = flags.cores; *path; path++)
        g_strv_builder_add(builder, *path);
    for (char **path = invocation->arguments; *path; path++)
        g_strv_builder_add(builder, *path);
    g_auto(GStrv) paths = g_strv_builder_end(builder);
    return session_open_cores(invocation, paths, flags.program, flags.locals, error);
}

static Session *open_job(const Invocation *invocation, GError **error)
{
    if (!check_source(invocation, error))
        return NULL;
    if (flags.cores)
        return open_cores(invocation, error);
    g_autoptr(Session) session = session_open(invocation, &(Interest){0}, flags.snapshot, error);
    const Interest interest = {.depth = DEPTH_STACKS, .threads = flags.threads, .by_name = TRUE};
    return session && session_focus(session, invocation->arguments[0], interest, error)
               ? g_steal_pointer(&session)
               : NULL;
}

static int run(const Invocation *invocation, GError **error)
{
    const Format *format = choose_format(invocation->json, error);
    g_autoptr(Session) session = format && check_locals(format, error) ? open_job(invocation, error) : NULL;
    g_autoptr(GPtrArray) steps = session ? session_steps(session, error) : NULL;
    g_autoptr(RankSet) ranks = steps && flags.ranks ? session_parse_ranks(steps, flags.ranks, error) : NULL;
    if (!steps || (flags.ranks && !ranks))
        return EXIT_FAILED;

    for (guint i = 0; flags.locals && !flags.cores && i < steps->len; i++)
        stack_fetch_variables(session, steps->pdata[i], ranks, flags.threads);
    const StackScope scope = {
        session, steps, {ranks, flags.threads || flags.cores, flags.full, flags.locals}};
    g_autoptr(GString) out = g_string_new(NULL);
    format->print(&scope, out);
    output_flush(out);
    note_obstacles(&scope);
    gboolean whole = is_whole(&scope);
    for (guint i = 0; flags.locals && i < steps->len; i++)
        whole &= stack_note_variables(steps->pdata[i], ranks);
    output_problems(session->model);
    return whole ? EXIT_DONE : EXIT_PARTIAL;
}

const Command stack_command = {
    .name = "stack",
    .usage =
        "[JOB | --core FILE... [--exe FILE]] [-r RANKS] [--threads] [--full] [--locals] [--format FORMAT]",
    .summary = "Print all ranks' stacks, merged into a tree",
    .description = "Takes every rank's stack and prints them as one tree of calls, outermost first, with the "
                   "odd branches first. Exits 3 if some ranks gave no stack.",
    .options = options,
    .most_arguments = G_MAXUINT,
    .run = run,
};
