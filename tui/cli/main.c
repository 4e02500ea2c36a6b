#include "backend/system/install.h"
#include "backend/system/thread_limit.h"
#include "rmgr/base/text.h"
#include "tui/cli/command.h"
#include "tui/views/engine/terminal.h"

#include <locale.h>
#include <signal.h>

static void carry_on(G_GNUC_UNUSED int signal)
{
}

/* The tarball has descriptions of terminals, for machines with none. An empty entry stands for the system's.
 * Done here because the environment must not change once there are threads. */
static void offer_own_terminfo(void)
{
    g_autofree char *own = install_path("share/ranktop/terminfo");
    const char *others = g_getenv("TERMINFO_DIRS");
    g_autofree char *places = g_strconcat(others ? others : "", ":", own, NULL);
    if (g_file_test(own, G_FILE_TEST_IS_DIR))
        g_setenv("TERMINFO_DIRS", places, TRUE);
}

int main(G_GNUC_UNUSED int argc, char **argv)
{
    setlocale(LC_CTYPE, "");
    offer_own_terminfo();
    text_prepare_for_threads();
    thread_limit_explain(terminal_abandon);
    /* A handler, unlike SIG_IGN, is not inherited by the programs that ranktop starts. */
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = carry_on, .sa_flags = SA_RESTART}, NULL);
    (void)signal(SIGCHLD, SIG_DFL); /* if the caller ignored it, their exit codes would be lost */
    return command_line_run(argv);
}
