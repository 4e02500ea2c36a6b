#include "tui/cli/command.h"

#include <locale.h>
#include <signal.h>

static void carry_on(G_GNUC_UNUSED int signal)
{
}

int main(G_GNUC_UNUSED int argc, char **argv)
{
    setlocale(LC_CTYPE, "");
    /* A handler, unlike SIG_IGN, is not inherited by the programs that ranktop starts. */
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = carry_on, .sa_flags = SA_RESTART}, NULL);
    return command_line_run(argv);
}
