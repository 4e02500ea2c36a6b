/* Parallel jobs without MPI, on one node. Where one rank is to blame, it is rank 1. */
#include "scenario.h"

#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>

static int to_next;
static int from_last;

static struct sockaddr_un address_of(int number)
{
    struct sockaddr_un address = {AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "socket.%d", number % size);
    return address;
}

static void join_ring(void)
{
    const struct sockaddr_un own = address_of(rank);
    const struct sockaddr_un next = address_of(rank + 1);
    const int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    if (bind(listener, (const struct sockaddr *)&own, sizeof own) != 0 || listen(listener, 1) != 0)
        abort();
    to_next = socket(AF_UNIX, SOCK_STREAM, 0);
    while (connect(to_next, (const struct sockaddr *)&next, sizeof next) != 0)
        usleep(1000);
    from_last = accept(listener, NULL, NULL);
}

static void pass_tokens(void (*step)(void))
{
    join_ring();
    char token = 0;
    if (rank == 0)
        send(to_next, &token, 1, 0);
    while (recv(from_last, &token, 1, 0) == 1) {
        step();
        send(to_next, &token, 1, 0);
    }
}

static void wait_in_vain(void)
{
    sem_t never;
    sem_init(&never, 0, 0);
    if (rank == 1)
        sem_wait(&never);
}

static void nap(void)
{
    usleep(50000);
}

static void socket_ring(void)
{
    pass_tokens(wait_in_vain);
}

static void healthy_ring(void)
{
    pass_tokens(nap);
}

static void lost_token(void)
{
    join_ring();
    recv(from_last, &(char){0}, 1, 0);
}

static void shared_semaphore(void)
{
    wait_in_vain();
    sem_wait(sem_open(getenv("SLURM_JOB_ID"), O_CREAT, 0600, 0));
}

static void others_finished(void)
{
    wait_in_vain();
}

static const Scenario scenarios[] = {
    SCENARIO(socket_ring),      SCENARIO(healthy_ring),    SCENARIO(lost_token),
    SCENARIO(shared_semaphore), SCENARIO(others_finished), {NULL, NULL},
};

int main(int argc, char **argv)
{
    rank = atoi(getenv("PMI_RANK"));
    size = atoi(getenv("PMI_SIZE"));
    report();
    return run_scenario(scenarios, argv[argc - 1]);
}
