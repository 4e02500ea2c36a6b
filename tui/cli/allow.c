#include "backend/system/allow.h"
#include "rmgr/base/error.h"
#include "tui/cli/command.h"
#include "tui/cli/output.h"

#include <errno.h>
#include <unistd.h>

/* As from a shell. */
enum {
    EXIT_NOT_EXECUTABLE = 126,
    EXIT_NOT_FOUND = 127,
};

static int run(const Invocation *invocation, GError **error)
{
    if (invocation->argument_count == 0) {
        fail(error, RANKTOP_ERROR_USAGE, "allow needs a program to start: ranktop allow ./app ARGS");
        return EXIT_USAGE;
    }
    if (!allow_tracing(error))
        return EXIT_FAILED;
    const char *futility = allow_futility();
    if (futility)
        output_note("%s", futility);

    execvp(invocation->arguments[0], invocation->arguments);
    int cause = errno;
    output_note("cannot start %s: %s", invocation->arguments[0], g_strerror(cause));
    return cause == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE;
}

const Command allow_command = {
    .name = "allow",
    .usage = "PROGRAM [ARGUMENT...]",
    .summary = "Start a program so that its owner may read its stacks under Yama",
    .description = "Where kernel.yama.ptrace_scope is 1, as on Ubuntu, a process can be traced only by its "
                   "ancestors. This lets your other processes trace PROGRAM and all that it starts:\n\n"
                   "srun ranktop allow ./app\n\n"
                   "PROGRAM takes ranktop's place, with the same pid. Other users gain nothing.",
    .most_arguments = G_MAXUINT,
    .parse = PARSE_UNTIL_WORD,
    .ignores_settings = TRUE,
    .run = run,
};
