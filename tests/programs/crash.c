/* Each rank works in a folder of its own, where it may dump core. Rank 5 has a thread that crashes on
 * SIGUSR1, rank 2 waits for a message, and the others wait in a barrier. */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static sigset_t trigger;
static int *volatile nowhere;

static void store(int value)
{
    *nowhere = value; /* the fault */
}

static void *worker(void *unused)
{
    int number = 0;
    sigwait(&trigger, &number);
    store(number);
    return unused;
}

static void exchange(int rank)
{
    if (rank == 2)
        MPI_Recv(&rank, 1, MPI_INT, 5, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    sigemptyset(&trigger);
    sigaddset(&trigger, SIGUSR1);
    sigprocmask(SIG_BLOCK, &trigger, NULL);
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    char folder[32];
    snprintf(folder, sizeof folder, "rank%d", rank);
    if (mkdir(folder, 0700) != 0 || chdir(folder) != 0)
        return 1;
    MPI_Barrier(MPI_COMM_WORLD);
    printf("rank %d on here pid %d\n", rank, getpid());
    fflush(stdout);
    pthread_t thread;
    if (rank == 5 && pthread_create(&thread, NULL, worker, NULL) == 0)
        pthread_join(thread, NULL);
    exchange(rank);
    return MPI_Finalize();
}
