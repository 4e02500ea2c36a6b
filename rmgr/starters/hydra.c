/* mpiexec.hydra, with a line of its host file for each rank. */
#include "rmgr/base/words.h"
#include "rmgr/starters/starter.h"

static gboolean present(Io *io)
{
    return io->has_program(io, "mpiexec.hydra");
}

/* From 23.11 Slurm gives its jobs a flag for srun in these variables, which hydra would pass to ssh. */
static void drop_srun_flag(Io *io, StartCommand *command)
{
    static const char *const names[] = {"HYDRA_LAUNCHER_EXTRA_ARGS", "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS",
                                        NULL};
    for (const char *const *name = names; *name; name++) {
        g_autoptr(GString) flags = g_string_new(io->variable(io, *name));
        if (g_string_replace(flags, "--external-launcher", "", 0))
            command->unset = names;
        if (*g_strstrip(flags->str))
            g_ptr_array_add(command->variables, g_strconcat(*name, "=", flags->str, NULL));
    }
}

/* The way to start proxies that the user's options name, or NULL. */
static const char *chosen_launcher(const char *const *options)
{
    for (; *options; options++)
        if (g_strv_contains(WORDS("-launcher", "--launcher", "-bootstrap", "--bootstrap"), *options))
            return options[1];
    return NULL;
}

static void command_for(Io *io, const StartOrder *order, StartCommand *command)
{
    const char *hosts = start_command_add_hosts(command, order, 0, g_strv_length((GStrv)order->hosts));
    const char *chosen = chosen_launcher(order->options);
    /* Through srun, its default inside Slurm, it puts ranks on other hosts than the file names. */
    start_command_add(command, WORDS("mpiexec.hydra", "-f", hosts, chosen ? NULL : "-launcher", "ssh"));
    if (g_strcmp0(chosen, "slurm") != 0)
        drop_srun_flag(io, command);
    start_command_add(command, order->options);
    for (guint i = 0; i < order->programs->len; i++) {
        const Program *program = &g_array_index(order->programs, Program, i);
        start_command_add(command, WORDS(i ? ":" : NULL));
        start_command_add_count(command, program->count);
        start_command_add(command, (const char *const *)program->argv);
    }
}

const Starter hydra_starter = {
    .name = "hydra",
    .aliases = WORDS("mpiexec.hydra", "mpiexec.mpich", "mpich"),
    .rank_variable = "PMI_RANK",
    .family = MPI_FAMILY_MPICH,
    .reads_arguments = TRUE,
    .present = present,
    .command = command_for,
};
