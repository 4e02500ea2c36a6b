/* A process that waits in park() for ever, and prints each USR1 that it catches. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static void tell(const char *line, size_t length)
{
    if (write(STDOUT_FILENO, line, length) < 0)
        _exit(EXIT_FAILURE);
}

static void on_signal(int number)
{
    (void)number;
    tell("USR1\n", 5);
}

static __attribute__((noinline)) void park(void)
{
    tell("parked\n", 7);
    for (;;)
        pause();
}

int main(void)
{
    signal(SIGUSR1, on_signal);
    park();
}
