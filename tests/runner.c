/* runner COMMAND...: runs a test, and then ends all that it has left behind. A test that aborts cannot, and
 * its children would keep its output open. */
#include "backend/system/proc.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

int main(G_GNUC_UNUSED int argc, char **argv)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    const pid_t test = fork();
    if (test == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        execvp(argv[1], argv + 1);
        perror(argv[1]);
        _exit(127);
    }
    int status = 0;
    for (pid_t ended = 0; ended != test && ended >= 0;)
        ended = wait(&status);
    do {
        g_autoptr(GArray) left = proc_children(getpid());
        for (guint i = 0; i < left->len; i++)
            kill(g_array_index(left, pid_t, i), SIGKILL);
    } while (wait(NULL) > 0);
    return test < 0 ? 127 : WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
