/* A master and its workers over TCP, and other loops round MPI_Test: `farm SCENARIO`. */
#include "scenario.h"

#include <arpa/inet.h>
#include <mpi.h>
#include <poll.h>
#include <sched.h>

static long polls;

static void serve(int listener)
{
    struct pollfd workers[8];
    for (int i = 0; i < size - 1; i++)
        workers[i] = (struct pollfd){accept(listener, NULL, NULL), POLLIN, 0};
    for (char task = 0;;) {
        for (int i = 0; i < size - 1; i++)
            send(workers[i].fd, &task, 1, 0);
        for (int done = 0; done < size - 1;)
            for (int i = 0, any = poll(workers, size - 1, 500); any > 0 && i < size - 1; i++)
                done += workers[i].revents && recv(workers[i].fd, &task, 1, 0) == 1;
    }
}

static void farm_out(void (*work)(void))
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}};
    const int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (rank == 0 && (bind(fd, (struct sockaddr *)&address, sizeof address) || listen(fd, size) ||
                      getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address})))
        abort();
    MPI_Bcast(&address, sizeof address, MPI_BYTE, 0, MPI_COMM_WORLD);
    if (rank == 0)
        serve(fd);
    if (connect(fd, (struct sockaddr *)&address, sizeof address) != 0)
        abort();
    for (char task; recv(fd, &task, 1, 0) == 1; send(fd, &task, 1, 0))
        work();
}

static void stick(void)
{
    while (rank == 1)
        usleep(10000);
}

static void rest(void)
{
    sleep(2);
}

static void stuck_worker(void)
{
    farm_out(stick);
}

static void resting_workers(void)
{
    farm_out(rest);
}

static void await_message(void (*between)(void))
{
    MPI_Request request;
    int message;
    int done = 0;
    MPI_Irecv(&message, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &request);
    for (; !done; between())
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

static void count(void)
{
    polls++;
}

static void count_and_yield(void)
{
    polls++;
    sched_yield();
}

static void count_and_doze(void)
{
    polls++;
    usleep(500);
}

static void compute_a_little(void)
{
    polls += compute(2000) > 0;
}

static void counted_tests(void)
{
    await_message(count);
}

static void yielding_tests(void)
{
    stick();
    await_message(count_and_yield);
}

static void dozing_tests(void)
{
    if (rank == 1)
        pause();
    await_message(count_and_doze);
}

static void overlapped_work(void)
{
    await_message(compute_a_little);
}

static const Scenario scenarios[] = {
    SCENARIO(stuck_worker),
    SCENARIO(resting_workers),
    SCENARIO(counted_tests),
    SCENARIO(yielding_tests),
    SCENARIO(dozing_tests),
    SCENARIO(overlapped_work),
    {NULL, NULL},
};

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Barrier(MPI_COMM_WORLD);
    report();
    return run_scenario(scenarios, argv[1]);
}
