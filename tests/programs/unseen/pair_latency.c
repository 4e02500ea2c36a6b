/* Healthy. The first and last ranks bounce the same bytes, as a link test does. The rest wait at a barrier.
 */
#include <mpi.h>
#include <stdio.h>

static char message[64];

static void bounce(int peer, int serving)
{
    double end = MPI_Wtime() + 600;
    do {
        if (serving) {
            message[0] = MPI_Wtime() > end;
            MPI_Send(message, sizeof message, MPI_CHAR, peer, 1, MPI_COMM_WORLD);
        }
        MPI_Recv(message, sizeof message, MPI_CHAR, peer, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (!serving)
            MPI_Send(message, sizeof message, MPI_CHAR, peer, 1, MPI_COMM_WORLD);
    } while (!message[0]);
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    printf("rank %d: measuring\n", rank);
    fflush(stdout);
    if (rank == 0 || rank == size - 1)
        bounce(size - 1 - rank, rank == 0);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
