/* awkward MODE [ARGUMENT...]: a process that is hard to look at in one way. */
#include "common.h"

#include <dlfcn.h>

#ifndef WAITER
#define WAITER wait_here
#endif

OWN_FRAME void WAITER(void);

OWN_FRAME void WAITER(void)
{
    sigset_t request;
    int number = 0;
    sigemptyset(&request);
    sigaddset(&request, SIGUSR1);
    say_ready();
    sigwait(&request, &number); /* the wait */
    NO_TAIL_CALL();
}

/* Built as a library, this file is also the plugin. */
static void run_plugins(char **words)
{
    for (; *words; words += 2) {
        void *plugin = dlopen(words[0], RTLD_NOW);
        ((void (*)(void))dlsym(plugin, words[1]))();
        dlclose(plugin);
    }
}

static OWN_FRAME void recurse(int depth)
{
    if (depth > 0)
        recurse(depth - 1);
    else
        WAITER();
    NO_TAIL_CALL();
}

static OWN_FRAME void wait_for_vfork(void)
{
    if (vfork() == 0) {
        say_ready();
        pause();
        _exit(0);
    }
    NO_TAIL_CALL();
}

static void *idle(void *unused)
{
    pause();
    return unused;
}

static OWN_FRAME void read_clock(void)
{
    say_ready();
    while (microseconds() > 0)
        continue;
}

static void on_crash(int number)
{
    (void)number;
    WAITER();
    _exit(0);
}

static OWN_FRAME void call_nowhere(void)
{
    static void (*volatile nowhere)(void);
    static char other_stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, NULL);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_crash, .sa_flags = SA_ONSTACK}, NULL);
    nowhere();
    NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    block_request();
    if (strcmp(mode, "plugins") == 0)
        run_plugins(argv + 2);
    if (strcmp(mode, "deep") == 0)
        recurse(5000);
    if (strcmp(mode, "vfork") == 0)
        wait_for_vfork();
    if (strcmp(mode, "clock") == 0)
        read_clock();
    if (strcmp(mode, "crash") == 0)
        call_nowhere();
    if (strcmp(mode, "undumpable") == 0)
        prctl(PR_SET_DUMPABLE, 0);
    for (long count = strcmp(mode, "threads") == 0 ? strtol(argv[2], NULL, 10) : 0; count > 1; count--)
        start_thread_at(idle);
    WAITER();
    if (strcmp(mode, "exec") == 0)
        execv(argv[2], argv + 2);
    return 0;
}
