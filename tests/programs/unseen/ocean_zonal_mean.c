/* Ocean model on a 3x4 Cartesian grid: zonal means along rows, then a global time step.
 * Mistake: the all-land tile (rank 6) returns early and skips its row's Allreduce. */
#include <mpi.h>
#include <stdio.h>

static double zonal_mean(int wet_cells, MPI_Comm row)
{
    double local[2] = {14.5 * wet_cells, wet_cells}, sum[2];
    if (wet_cells == 0)
        return 0.0;
    MPI_Allreduce(local, sum, 2, MPI_DOUBLE, MPI_SUM, row);
    return sum[0] / sum[1];
}

int main(int argc, char **argv)
{
    int rank, dims[2] = {3, 4}, periods[2] = {0, 1}, keep[2] = {0, 1}, at[2];
    MPI_Comm grid, row;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Cart_create(MPI_COMM_WORLD, 2, dims, periods, 0, &grid);
    MPI_Cart_coords(grid, rank, 2, at);
    MPI_Cart_sub(grid, keep, &row);
    int wet_cells = (at[0] == 1 && at[1] == 2) ? 0 : 400 + rank;
    printf("rank %d: ready\n", rank);
    fflush(stdout);
    for (int step = 0; step < 10; step++) {
        double dt = 60.0 / (1.0 + zonal_mean(wet_cells, row));
        MPI_Allreduce(MPI_IN_PLACE, &dt, 1, MPI_DOUBLE, MPI_MIN, grid);
    }
    MPI_Comm_free(&row);
    MPI_Comm_free(&grid);
    MPI_Finalize();
    return 0;
}
