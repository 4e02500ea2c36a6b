/* ranktop-rank RANK_VARIABLE COUNT @NAME=VALUE... @PROGRAM @ARGUMENT...
 *
 * Stands between a launcher and a rank. Its words are percent-encoded, so that the launcher finds nothing in
 * them to read or rewrite; the first COUNT are variables. With "." for RANK_VARIABLE it becomes the program.
 * Otherwise it stays as its parent, and tells on stderr when the rank starts and ends. */
#include "backend/guest/rank_events/tell.h"

#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum {
    FIRST_WORD = 3,
    HEXADECIMAL = 16,
    EXIT_CANNOT_RUN = 127,
    SIGNAL_EXIT_BASE = 128,
};

static void decode(char *word)
{
    for (const char *at = word + 1; *at; at++) {
        const int escaped = *at == '%' && at[1] && at[2];
        *word++ = (char)(escaped ? strtol((const char[]){at[1], at[2], '\0'}, NULL, HEXADECIMAL) : *at);
        at += escaped ? 2 : 0;
    }
    *word = '\0';
}

static int become(char **program)
{
    execv(program[0], program);
    perror(program[0]);
    return EXIT_CANNOT_RUN;
}

static void preload_events(const char *self)
{
    const int folder_length = (int)(strlen(self) - strlen(basename(self)));
    const char *before = getenv("LD_PRELOAD");
    char *libraries = NULL;
    if (asprintf(&libraries, "%.*slibranktop-events.so%s%s", folder_length, self, before ? ":" : "",
                 before ? before : "") > 0)
        setenv("LD_PRELOAD", libraries, 1);
    free(libraries);
}

static int supervise(char **program)
{
    /* Launchers signal a rank's whole process group, so the program gets its own copy. */
    sigset_t all;
    sigset_t usual;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &usual);
    tell_rank_event("launched");
    const pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        sigprocmask(SIG_SETMASK, &usual, NULL);
        return become(program);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        return EXIT_CANNOT_RUN;
    char ending[sizeof "terminated with exit code 255"];
    if (WIFEXITED(status))
        snprintf(ending, sizeof ending, "%s with exit code %d",
                 WEXITSTATUS(status) ? "aborted" : "terminated", WEXITSTATUS(status));
    else
        snprintf(ending, sizeof ending, "aborted by signal %d", WTERMSIG(status));
    tell_rank_event(ending);
    return WIFEXITED(status) ? WEXITSTATUS(status) : SIGNAL_EXIT_BASE + WTERMSIG(status);
}

int main(int argc, char **argv)
{
    const long variables = argc > FIRST_WORD ? strtol(argv[2], NULL, 10) : -1;
    if (variables < 0 || variables >= argc - FIRST_WORD) {
        fputs("ranktop-rank is started by 'ranktop launch'\n", stderr);
        return EXIT_CANNOT_RUN;
    }
    for (int i = FIRST_WORD; i < argc; i++) {
        if (*argv[i])
            decode(argv[i]);
        if (i < FIRST_WORD + variables)
            putenv(argv[i]);
    }
    char **program = argv + FIRST_WORD + variables;
    const char *rank = getenv(argv[1]);
    if (!rank)
        return become(program);
    setenv(RANK_EVENTS_VARIABLE, rank, 1);
    preload_events(argv[0]);
    return supervise(program);
}
