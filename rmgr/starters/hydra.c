/* mpiexec.hydra, with a line of its host file for each rank. */
#include "rmgr/base/words.h"
#include "rmgr/starters/starter.h"

static gboolean present(Io *io)
{
    return io->has_program(io, "mpiexec.hydra");
}

static void command_for(G_GNUC_UNUSED Io *io, const StartOrder *order, StartCommand *command)
{
    const char *hosts = start_command_add_hosts(command, order, 0, g_strv_length((GStrv)order->hosts));
    /* Through srun, its default inside Slurm, it puts ranks on other hosts than the file names. */
    start_command_add(command,
                      WORDS("mpiexec.hydra", "-f", hosts,
                            g_strv_contains(order->options, "-launcher") ? NULL : "-launcher", "ssh"));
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
