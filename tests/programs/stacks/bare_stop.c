/* bare_stop PID: the least that any tracer can do. It stops the thread, reads its registers and lets it go.
 */
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

int main(int argc, char **argv)
{
    const pid_t pid = argc > 1 ? (pid_t)strtol(argv[1], NULL, 10) : 0;
    if (ptrace(PTRACE_SEIZE, pid, NULL, NULL) != 0 || ptrace(PTRACE_INTERRUPT, pid, NULL, NULL) != 0)
        return 1;
    while (waitpid(pid, NULL, WNOHANG) == 0)
        continue;
    struct user_regs_struct registers;
    return ptrace(PTRACE_GETREGS, pid, NULL, &registers) != 0 || ptrace(PTRACE_DETACH, pid, NULL, NULL) != 0;
}
