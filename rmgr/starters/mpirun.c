/* Open MPI's mpirun, with its sequential mapper. */
#include "rmgr/base/words.h"
#include "rmgr/starters/starter.h"

/* The command that is Open MPI's, since plain "mpirun" may be another MPI's; NULL if there is none. */
static const char *find_program(Io *io, guint *version)
{
    static const char *const names[] = {"mpirun", "mpirun.openmpi"};
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autoptr(CommandResult) said =
            io_run(io, &(CommandRequest){.argv = WORDS(names[i], "--version")}, NULL);
        const char *maker = said ? strstr(said->out->str, "(Open") : NULL;
        if (maker && strchr(maker, ' ')) {
            *version = field_count(maker + strcspn(maker, G_CSET_DIGITS));
            return names[i];
        }
    }
    return NULL;
}

static gboolean present(Io *io)
{
    return find_program(io, &(guint){0}) != NULL;
}

static void command_for(Io *io, const StartOrder *order, StartCommand *command)
{
    enum {
        FIRST_WITH_PRRTE = 5
    };
    guint version = 0;
    start_command_add(command, WORDS(find_program(io, &version)));
    /* The map has been checked against the slots already. Open MPI 4 reads a host file for each program, and
     * 5 goes on through its default one. With "--mca rmaps seq", 4 crashes at its end if a rank ran beside
     * it. */
    const gboolean one_file = version >= FIRST_WITH_PRRTE;
    if (one_file)
        start_command_add(
            command, WORDS("--map-by", "seq:oversubscribe", "--default-hostfile",
                           start_command_add_hosts(command, order, 0, g_strv_length((GStrv)order->hosts))));
    else
        start_command_add(command, WORDS("--map-by", "seq", "--oversubscribe"));
    start_command_add(command, order->options);
    for (guint i = 0; i < order->programs->len; i++) {
        const Program *program = &g_array_index(order->programs, Program, i);
        start_command_add(command, WORDS(i ? ":" : NULL));
        if (!one_file)
            start_command_add(
                command,
                WORDS("--hostfile", start_command_add_hosts(command, order, program->first, program->count)));
        start_command_add_count(command, program->count);
        start_command_add(command, (const char *const *)program->argv);
    }
}

const Starter mpirun_starter = {
    .name = "mpirun",
    .aliases = WORDS("mpirun.openmpi", "openmpi"),
    .rank_variable = "OMPI_COMM_WORLD_RANK",
    .family = MPI_FAMILY_OPEN_MPI,
    .reads_arguments = TRUE,
    .present = present,
    .command = command_for,
};
