/* Rank 2 is a step behind. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

static void exchange(int step, int rank, const char *token)
{
    int value = 0;
    MPI_Recv(&value, 1, MPI_INT, rank, step + token[0], MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    int rank = 0;
    char host[64];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    gethostname(host, sizeof host);
    printf("rank %d on %s pid %d\n", rank, host, getpid());
    fflush(stdout);
    exchange(rank == 2 ? 811 : 812, rank, "hunter2");
    return MPI_Finalize();
}
