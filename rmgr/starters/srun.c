/* srun, with a host for each task. */
#include "rmgr/base/words.h"
#include "rmgr/starters/starter.h"

static gboolean present(Io *io)
{
    return io->has_program(io, "srun");
}

/* Where the site sets no default, an MPI program would start as so many jobs of one rank. */
static const char *mpi_flag(Io *io, const StartOrder *order)
{
    if (order->family == MPI_FAMILY_UNKNOWN || io->variable(io, "SLURM_MPI_TYPE"))
        return NULL;
    g_autoptr(CommandResult) shown =
        io_run(io, &(CommandRequest){.argv = WORDS("scontrol", "show", "config")}, NULL);
    g_autofree char *usual = shown ? config_value(shown->out->str, "MpiDefault") : NULL;
    if (!shown || (usual && strcmp(usual, "none") != 0 && !strstr(usual, "null")))
        return NULL;
    return order->family == MPI_FAMILY_OPEN_MPI ? "--mpi=pmix" : "--mpi=pmi2";
}

/* --multi-prog rewrites its arguments, so a shell picks each rank's program from its own untouched ones. */
static void add_programs(StartCommand *command, const GArray *programs)
{
    g_autoptr(GString) script = g_string_new(NULL);
    guint position = 1;
    for (guint i = 0; i < programs->len; i++) {
        const Program *program = &g_array_index(programs, Program, i);
        g_string_append_printf(script, "[ $SLURM_PROCID -lt %u ] && exec", program->first + program->count);
        for (char **word = program->argv; *word; word++)
            g_string_append_printf(script, " \"${%u}\"", position++);
        g_string_append(script, "; ");
    }
    if (programs->len > 1)
        start_command_add(command, WORDS("/bin/sh", "-c", script->str, "sh"));
    for (guint i = 0; i < programs->len; i++)
        start_command_add(command, (const char *const *)g_array_index(programs, Program, i).argv);
}

static void command_for(Io *io, const StartOrder *order, StartCommand *command)
{
    static const char *const shape[] = {"SLURM_NNODES",
                                        "SLURM_JOB_NUM_NODES",
                                        "SLURM_NTASKS",
                                        "SLURM_NPROCS",
                                        "SLURM_TASKS_PER_NODE",
                                        "SLURM_DISTRIBUTION",
                                        NULL};
    const guint size = g_strv_length((GStrv)order->hosts);
    const Program *first = &g_array_index(order->programs, Program, 0);
    g_autofree char *name = g_strconcat("--job-name=", first->name, NULL);
    command->unset = shape;
    g_ptr_array_add(command->variables,
                    g_strconcat("SLURM_HOSTFILE=", start_command_add_hosts(command, order, 0, size), NULL));
    /* Without --disable-status a first Ctrl-C only prints the tasks' states. */
    start_command_add(command, WORDS("srun", "--distribution=arbitrary", "--disable-status", name,
                                     order->oversubscribe ? "--overcommit" : NULL));
    start_command_add(command, WORDS(mpi_flag(io, order)));
    start_command_add_count(command, size);
    start_command_add(command, order->options);
    add_programs(command, order->programs);
}

const Starter srun_starter = {
    .name = "srun",
    .rank_variable = "SLURM_PROCID",
    .scheduler = "slurm",
    .present = present,
    .command = command_for,
};
