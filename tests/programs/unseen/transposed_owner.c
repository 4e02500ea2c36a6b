/* Hangs. Rank 0 numbers the grid by columns, so the pivot for rank 3 goes to rank 1. */
#include "world.h"

enum {
    ROWS = 2,
    COLUMNS = 3,
    PIVOT = 9
};

int main(void)
{
    start_mpi();
    say_ready();
    int row = 1, column = 0;
    double pivot[8] = {0};
    if (rank == 0)
        MPI_Send(pivot, 8, MPI_DOUBLE, column * ROWS + row, PIVOT, MPI_COMM_WORLD);
    if (rank == row * COLUMNS + column)
        MPI_Recv(pivot, 8, MPI_DOUBLE, 0, PIVOT, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
