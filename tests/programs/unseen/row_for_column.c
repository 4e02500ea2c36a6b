/* Hangs. On a grid of 4 by 4, rank 6 holds a transposed block and sums over its column instead of its row. */
#include "world.h"

int main(void)
{
    start_mpi();
    MPI_Comm grid, row, column;
    MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){4, 4}, (int[]){0, 0}, 0, &grid);
    MPI_Cart_sub(grid, (int[]){0, 1}, &row);
    MPI_Cart_sub(grid, (int[]){1, 0}, &column);
    MPI_Comm_set_name(row, "row");
    MPI_Comm_set_name(column, "column");
    say_ready();
    double sum = rank;
    int transposed = rank == 6;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, transposed ? column : row);
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
