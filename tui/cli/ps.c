#include "tui/cli/ps.h"

#include "rmgr/base/error.h"
#include "tui/cli/output.h"
#include "tui/cli/session.h"

static gboolean is_shown(const PsScope *scope, const Job *job)
{
    return job->listed || (scope->choices->ended && job_ended_lately(job, model_wall_time(scope->model)));
}

GPtrArray *ps_jobs(const PsScope *scope, const Universe *universe)
{
    GPtrArray *jobs = g_ptr_array_new();
    const GPtrArray *candidates = scope->array ? scope->array : universe->jobs;
    for (guint i = 0; i < candidates->len; i++) {
        Job *job = candidates->pdata[i];
        if (scope->array ? job->universe == universe : scope->job ? job == scope->job : is_shown(scope, job))
            g_ptr_array_add(jobs, job);
    }
    return jobs;
}

static void add_ranks(const PsScope *scope, const GPtrArray *candidates, GPtrArray *ranks)
{
    for (guint i = 0; i < candidates->len; i++) {
        Rank *rank = candidates->pdata[i];
        if (rank && (!scope->ranks || rankset_contains(scope->ranks, rank->number)))
            g_ptr_array_add(ranks, rank);
    }
}

GPtrArray *ps_ranks(const PsScope *scope, const Job *job)
{
    GPtrArray *ranks = g_ptr_array_new();
    g_autoptr(GPtrArray) steps = job_current_steps(job);
    for (guint i = 0; i < steps->len && !scope->choices->no_ranks; i++) {
        const Step *step = steps->pdata[i];
        if (scope->step && strcmp(scope->step, step->id) != 0)
            continue;
        add_ranks(scope, step->ranks, ranks);
        add_ranks(scope, step->duplicates, ranks);
    }
    return ranks;
}

static gboolean is_named(const Universe *universe, const char *typed)
{
    g_autofree char *name = g_strstrip(g_strdup(typed));
    g_autofree char *full = g_strconcat(universe->rmgr, ":", universe->name, NULL);
    return g_ascii_strcasecmp(name, universe->name) == 0 || g_ascii_strcasecmp(name, universe->rmgr) == 0 ||
           g_ascii_strcasecmp(name, full) == 0;
}

static gboolean choose_universes(PsScope *scope, GError **error)
{
    const char *typed = scope->choices->universe;
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < scope->model->universes->len; i++) {
        Universe *universe = scope->model->universes->pdata[i];
        if (scope->job ? universe != scope->job->universe : universe->hidden)
            continue;
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", universe->name);
        if (!typed || is_named(universe, typed))
            g_ptr_array_add(scope->universes, universe);
    }
    return !typed || scope->universes->len ||
           fail(error, RANKTOP_ERROR_USAGE, "no universe '%s': there %s%s", typed,
                names->len ? "are " : "is none", names->str);
}

/* A wrong step or rank is an error only where the job's ranks can be seen. */
static gboolean check_step_and_ranks(const Session *session, const char *ranks, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GPtrArray) steps = session_steps(session, &cause);
    g_autoptr(RankSet) checked =
        steps && steps->len == 1 && ranks ? session_parse_ranks(steps, ranks, &cause) : NULL;
    if (!g_error_matches(cause, RANKTOP_ERROR, RANKTOP_ERROR_USAGE))
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&cause));
    return FALSE;
}

static gboolean has_pending_gpus(G_GNUC_UNUSED gpointer name, gpointer host, G_GNUC_UNUSED gpointer data)
{
    const Gpus *gpus = ((const Host *)host)->gpus;
    return gpus && gpus->pending;
}

static gboolean gpus_are_read(gpointer data)
{
    const Model *model = ((const Session *)data)->model;
    return model->saved_at || !g_hash_table_find(model->hosts, has_pending_gpus, NULL);
}

static int exit_code(const PsScope *scope)
{
    guint down = 0;
    for (guint i = 0; i < scope->universes->len; i++) {
        const Universe *universe = scope->universes->pdata[i];
        down += universe->state == UNIVERSE_DOWN && universe->jobs->len == 0;
    }
    if (down && down == scope->universes->len)
        return EXIT_FAILED;
    return output_is_partial(scope->model) ? EXIT_PARTIAL : EXIT_DONE;
}

int ps_print(const Invocation *invocation, const PsChoices *choices, GError **error)
{
    g_autoptr(RankSet) ranks = choices->ranks ? rankset_parse(choices->ranks, error) : NULL;
    if (choices->ranks && !ranks)
        return EXIT_USAGE;
    const Depth depth = choices->no_ranks ? DEPTH_NONE : DEPTH_RANKS;
    Interest interest = {.others = choices->job ? DEPTH_NONE : depth,
                         .depth = depth,
                         .nodes = choices->nodes || choices->dump || invocation->json,
                         .steps = choices->dump || (choices->job && choices->no_ranks),
                         .ended = choices->ended,
                         .urgent = TRUE,
                         .job_only = TRUE,
                         .schedulers_only =
                             choices->no_ranks && !(choices->job && strchr(choices->job, ':'))};
    Invocation named = *invocation;
    named.arguments = (char *[]){(char *)choices->job, NULL};
    named.argument_count = choices->job ? 1 : 0;
    g_autoptr(Session) session = session_open(&named, &interest, choices->snapshot, error);
    g_autoptr(GPtrArray) tasks =
        session && choices->job ? monitor_find_array(session->monitor, choices->job) : NULL;
    GPtrArray *array = tasks && tasks->len > 1 ? tasks : NULL;
    if (!session || (choices->job && !array && !session_find(session, choices->job, error)))
        return EXIT_FAILED;
    interest.job = session->job;
    interest.others = array ? depth : interest.others;
    monitor_set_interest(session->monitor, &interest);
    session_settle(session);
    session_wait(gpus_are_read, session, 2 * GPU_PATIENCE);
    if (session->job && !check_step_and_ranks(session, choices->ranks, error))
        return EXIT_USAGE;

    g_autoptr(GPtrArray) universes = g_ptr_array_new();
    PsScope scope = {session->model, choices, universes, session->job, session->step_id, ranks, array};
    if (!choose_universes(&scope, error))
        return EXIT_USAGE;
    (invocation->json ? ps_print_json : ps_print_text)(&scope);
    output_problems(session->model);
    g_autoptr(GError) refusal = NULL;
    if (session->job && !choices->no_ranks && !monitor_may_inspect(session->monitor, session->job, &refusal))
        output_note("%s", refusal->message);
    return session->job && !session_is_partial(session) && session->job->universe->state != UNIVERSE_DOWN
               ? EXIT_DONE
               : exit_code(&scope);
}

static PsChoices flags;

static const GOptionEntry options[] = {
    {"universe", 0, 0, G_OPTION_ARG_FILENAME, &flags.universe, "Only this universe", "NAME"},
    {"jobid", 'j', 0, G_OPTION_ARG_FILENAME, &flags.job, "Only this job", "JOB"},
    {"vpid", 'p', 0, G_OPTION_ARG_FILENAME, &flags.ranks, "Only these ranks", "RANKS"},
    {"nodes", 'n', 0, G_OPTION_ARG_NONE, &flags.nodes, "Add the table of nodes", NULL},
    {"dump", 'd', 0, G_OPTION_ARG_NONE, &flags.dump, "Dump the model, a field a line", NULL},
    {"no-ranks", 0, 0, G_OPTION_ARG_NONE, &flags.no_ranks, "Ask only the scheduler", NULL},
    {"ended", 0, 0, G_OPTION_ARG_NONE, &flags.ended, "Add the jobs that ended within a day", NULL},
    {"from", 0, 0, G_OPTION_ARG_FILENAME, &flags.snapshot, "Read a snapshot", "FILE"},
    {0},
};

static int run(const Invocation *invocation, GError **error)
{
    PsChoices choices = flags;
    if (choices.job && invocation->argument_count)
        return fail(error, RANKTOP_ERROR_USAGE, "name the job once: either '%s' or '%s'", choices.job,
                    invocation->arguments[0]);
    choices.job = choices.job ? choices.job : invocation->arguments[0];
    return ps_print(invocation, &choices, error);
}

const Command ps_command = {
    .name = "ps",
    .usage = "[--universe NAME] [-j JOB] [-p RANKS] [-n] [-d] [--no-ranks] [--ended]",
    .summary = "List universes, jobs and ranks",
    .description =
        "Prints the tables of universes, jobs and ranks, as orte-ps did. It reads /proc on the nodes, and "
        "asks the GPUs' driver; it stops no rank.",
    .options = options,
    .most_arguments = 1,
    .run = run,
};
