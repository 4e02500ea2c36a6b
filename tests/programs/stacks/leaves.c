/* Threads that wait in C library functions which call no other, in calls that may not be interrupted. */
#include "common.h"

#include <sys/syscall.h>

static int never[2];

static OWN_FRAME void call_once(void)
{
    char byte = 0;
    syscall(SYS_read, never[0], &byte, 1); /* the one call */
    NO_TAIL_CALL();
}

static OWN_FRAME void call_twice(void)
{
    char byte = 0;
    syscall(SYS_getpid);
    syscall(SYS_read, never[0], &byte, 1);
    NO_TAIL_CALL();
}

static void *twice(void *unused)
{
    call_twice();
    return unused;
}

int main(void)
{
    if (pipe(never) != 0)
        abort();
    start_thread_at(twice);
    say_ready();
    call_once();
    return 0;
}
