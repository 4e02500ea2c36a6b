/* Hangs. Rank 0's wildcard, meant for rank 1, takes rank 2's message. Then it asks for rank 2's. */
#include "world.h"

enum {
    RESULT = 12,
    TURN = 13
};

int main(void)
{
    start_mpi();
    say_ready();
    long result = rank;
    if (rank == 0) {
        MPI_Recv(&result, 1, MPI_LONG, MPI_ANY_SOURCE, RESULT, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Recv(&result, 1, MPI_LONG, 2, RESULT, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else if (rank == 1) {
        MPI_Recv(NULL, 0, MPI_BYTE, 2, TURN, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Send(&result, 1, MPI_LONG, 0, RESULT, MPI_COMM_WORLD);
    } else {
        MPI_Ssend(&result, 1, MPI_LONG, 0, RESULT, MPI_COMM_WORLD);
        MPI_Send(NULL, 0, MPI_BYTE, 1, TURN, MPI_COMM_WORLD);
    }
    MPI_Bcast(&result, 1, MPI_LONG, 0, MPI_COMM_WORLD);
    return MPI_Finalize();
}
