#include "rmgr/launchers/batch.h"

#include "rmgr/base/launch.h"
#include "rmgr/launchers/launcher.h"
#include "rmgr/launchers/program.h"

#include <unistd.h>

#define LOG_FILTERS "tee ts logger"

enum {
    DEPTH_LIMIT = 512,
    COMMAND_LIMIT = 200, /* characters */
};

/* A shorter command is one of a passing series, which the process that starts them stands for. */
static const double lasting_seconds = 1;

/* What a process and all below it mean for its parent. */
typedef enum {
    BRANCH_NONE,
    BRANCH_SHOWN, /* it holds a rank, or ranktop, so a wait for it needs no rank of its own */
    BRANCH_PASSING,
} Branch;

typedef struct {
    const Process *shell;
    GPtrArray *ranks;
    GHashTable *pipes; /* those that carry ranktop's output */
} Search;

static const Process *slurm_shell(const Process *process)
{
    for (const Launcher *const *each = launchers_all(); *each; each++) {
        const Process *shell = (*each)->batch_shell ? (*each)->batch_shell(process) : NULL;
        if (shell)
            return process_runs(shell, "salloc") ? NULL : shell;
    }
    return NULL;
}

static gboolean variable_is(const Process *process, const char *name, const char *value)
{
    return g_strcmp0(process_variable(process, name), value) == 0;
}

char *batch_key(const Process *process, gboolean *is_shell)
{
    const Process *parent = process->parent;
    const Process *shell = slurm_shell(process);
    if (shell)
        *is_shell = shell == process;
    else if (variable_is(process, "PBS_ENVIRONMENT", "PBS_BATCH") && variable_is(process, "PBS_TASKNUM", "1"))
        *is_shell = !parent || process_runs(parent, "pbs_mom");
    else if (process_variable(process, "LSB_JOBFILENAME") && !process_runs(process, "res") &&
             !process_first_variable(process, "LSB_INTERACTIVE LSF_PM_TASKID"))
        *is_shell = parent && process_runs(parent, "res sbatchd");
    else
        return NULL;
    return launcher_key_in_job(process, LAUNCH_BATCH);
}

/* In `ranktop watch | jq . | cat`, all three are there for ranktop alone. */
static gboolean serves_ranktop(const Search *search, const Process *process)
{
    g_autofree char *input =
        g_hash_table_size(search->pipes) ? process->node->pipe_at(process, STDIN_FILENO) : NULL;
    if (!program_is_ranktop(process) && !(input && g_hash_table_contains(search->pipes, input)))
        return FALSE;
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        char *output = process->node->pipe_at(process, fd);
        if (output)
            g_hash_table_add(search->pipes, output);
    }
    return TRUE;
}

/* It passes on what others print. As a rank it would take their signals and their blame. */
static gboolean keeps_the_log(const Process *process)
{
    g_autofree char *input =
        process_runs(process, LOG_FILTERS) ? process->node->pipe_at(process, STDIN_FILENO) : NULL;
    return input || process_runs(process, "pbs_demux");
}

static Branch search_below(const Search *search, const Process *process, guint depth)
{
    if (process->zombie || keeps_the_log(process)) {
        serves_ranktop(search, process);
        return BRANCH_NONE;
    }
    if (!process->gone && serves_ranktop(search, process))
        return BRANCH_SHOWN;
    Branch below = BRANCH_NONE;
    for (guint i = 0; i < process->children->len && depth < DEPTH_LIMIT; i++) {
        const Branch branch = search_below(search, process->children->pdata[i], depth + 1);
        below = MAX(below, branch);
    }
    if (process->gone)
        return BRANCH_NONE;
    if (process->foreign)
        return below == BRANCH_SHOWN ? BRANCH_SHOWN : BRANCH_PASSING;
    if (process->age < MIN(lasting_seconds, search->shell->age / 2))
        return BRANCH_PASSING;
    if (below != BRANCH_SHOWN || !program_is_wrapper(process) || !process->node->only_waits(process))
        g_ptr_array_add(search->ranks, (gpointer)process);
    return BRANCH_SHOWN;
}

/* Shells come and go as ranks, so they come last and leave the programs their numbers. */
static int compare_ranks(gconstpointer first, gconstpointer second)
{
    const Process *a = *(const Process *const *)first;
    const Process *b = *(const Process *const *)second;
    if (program_is_wrapper(a) != program_is_wrapper(b))
        return program_is_wrapper(a) ? 1 : -1;
    return a->age != b->age ? (a->age > b->age ? -1 : 1) : a->pid - b->pid;
}

GPtrArray *batch_ranks(const GPtrArray *roots)
{
    g_autoptr(GHashTable) pipes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const Search search = {roots->pdata[0], g_ptr_array_new(), pipes};
    for (guint i = 0; i < roots->len; i++)
        search_below(&search, roots->pdata[i], 0);
    g_ptr_array_sort(search.ranks, compare_ranks);
    return search.ranks;
}

/* The outermost process above the rank that is no shell; NULL if all are shells, or it has detached. */
static const Process *command_of(const Process *rank, const Process *shell)
{
    const Process *command = NULL;
    for (; rank && !rank->gone; rank = rank->parent) {
        command = program_is_shell(rank) || rank->foreign ? command : rank;
        if (rank == shell)
            return command;
    }
    return NULL;
}

char *batch_command(const GPtrArray *ranks, const Process *shell)
{
    const Process *latest = NULL;
    for (guint i = 0; i < ranks->len; i++) {
        const Process *command = command_of(ranks->pdata[i], shell);
        latest = command && (!latest || command->age <= latest->age) ? command : latest;
    }
    if (!latest || !latest->arguments[0])
        return process_program(latest ? latest : shell);
    g_autofree char *line = g_strjoinv(" ", latest->arguments);
    g_autofree char *valid = g_utf8_make_valid(line, -1);
    if (g_utf8_strlen(valid, -1) <= COMMAND_LIMIT)
        return g_steal_pointer(&valid);
    g_autofree char *start = g_utf8_substring(valid, 0, COMMAND_LIMIT);
    return g_strconcat(start, "...", NULL);
}
