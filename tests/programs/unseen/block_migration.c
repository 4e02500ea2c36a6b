/* Hangs. Ranks 1, 4 and 6 pass large blocks round, and each sends before it receives. */
#include "world.h"

enum {
    CELLS = 1 << 17,
    BLOCK = 77
};

static double block[CELLS];

int main(void)
{
    start_mpi();
    say_ready();
    const int new_owner[] = {0, 4, 2, 3, 6, 5, 1, 7};
    if (new_owner[rank] != rank) {
        MPI_Send(block, CELLS, MPI_DOUBLE, new_owner[rank], BLOCK, MPI_COMM_WORLD);
        MPI_Recv(block, CELLS, MPI_DOUBLE, MPI_ANY_SOURCE, BLOCK, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    int load = 1, loads[8];
    MPI_Allgather(&load, 1, MPI_INT, loads, 1, MPI_INT, MPI_COMM_WORLD);
    return MPI_Finalize();
}
