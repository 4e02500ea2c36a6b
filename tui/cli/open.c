#include "rmgr/base/error.h"
#include "tui/cli/ps.h"
#include "tui/cli/session.h"
#include "tui/views/dashboard.h"

#include <unistd.h>

static int run(const Invocation *invocation, GError **error)
{
    const char *file = invocation->arguments[0];
    if (!file)
        return fail(error, RANKTOP_ERROR_USAGE,
                    "name a snapshot: 'ranktop open FILE'; 'ranktop save' makes one");
    if (invocation->json || !isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return ps_print(invocation, &(PsChoices){.snapshot = file}, error);
    g_autoptr(Session) session = session_open(invocation, &(Interest){0}, file, error);
    return session && session_find(session, NULL, error) &&
                   dashboard_run(session->monitor, session->job->info.id, error)
               ? EXIT_DONE
               : EXIT_FAILED;
}

const Command open_command = {
    .name = "open",
    .usage = "FILE",
    .summary = "Browse a snapshot in the dashboard",
    .description = "Opens a snapshot in the dashboard, with signals off. It needs neither the cluster nor "
                   "the job's programs.",
    .most_arguments = 1,
    .run = run,
};
