/* Spins in several threads while a child sends it queued signals. When asked, says whether all of them came.
 */
#include "common.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>

typedef struct {
    atomic_long sent;
    atomic_int finished;
} Shared;

static atomic_long received;

static void count(int number)
{
    (void)number;
    received++;
}

static void *spin(void *unused)
{
    for (;;)
        NO_TAIL_CALL();
    return unused;
}

static void send_signals(pid_t parent, Shared *shared)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    while (!shared->finished) {
        shared->sent += sigqueue(parent, SIGRTMIN, (union sigval){0}) == 0;
        usleep(20);
    }
    _exit(0);
}

int main(void)
{
    Shared *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    const pid_t self = getpid();
    sigset_t counted;
    sigemptyset(&counted);
    sigaddset(&counted, SIGRTMIN);
    block_request();
    signal(SIGRTMIN, count);
    if (fork() == 0)
        send_signals(self, shared);
    sigprocmask(SIG_BLOCK, &counted, NULL); /* so that only the main thread counts */
    start_thread_at(spin);
    sigprocmask(SIG_UNBLOCK, &counted, NULL);
    say_ready();
    while (!is_requested())
        continue;
    shared->finished = 1;
    wait(NULL);
    printf("sent %ld received %ld\n", (long)shared->sent, (long)received);
    return 0;
}
