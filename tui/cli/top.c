#include "tui/cli/ps.h"
#include "tui/views/dashboard.h"

#include <unistd.h>

static int run(const Invocation *invocation, GError **error)
{
    const char *job = invocation->arguments[0];
    if (invocation->json || !isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return ps_print(invocation, &(PsChoices){.job = job}, error);
    g_autoptr(Monitor) monitor = monitor_new(invocation->settings, &(Interest){0}, error);
    return monitor && dashboard_run(monitor, job, error) ? EXIT_DONE : EXIT_FAILED;
}

const Command top_command = {
    .name = "top",
    .usage = "[JOB]",
    .summary = "The live dashboard; the same as no command at all",
    .description =
        "top for the ranks of parallel jobs. With no command, ranktop opens the dashboard, on JOB if "
        "one is named; off a terminal it prints 'ps'.\n\n"
        "JOB is an id as 'ranktop ps' prints it: 1234, 1234_7, 1234.0, 37.head, or pid:77 for an mpirun "
        "or any process. Left out, it is the enclosing allocation, else your only running job. TIME is "
        "seconds, or like 10m and 1h30m.",
    .most_arguments = 1,
    .run = run,
};
