/* Wavefront sweep on a 3x3 grid; the centre rank reads its cross-sections through a pipe.
 * Mistake: rank 4 never closes the write end, so it waits for ever for end-of-file. */
#define _POSIX_C_SOURCE 200809L
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

static double load_cross_section(void)
{
    int fd[2];
    double table[4] = {0.1, 0.2, 0.15, 0.05}, v, sum = 0.0;
    if (pipe(fd) != 0 || write(fd[1], table, sizeof table) < 0)
        MPI_Abort(MPI_COMM_WORLD, 1);
    while (read(fd[0], &v, sizeof v) > 0)
        sum += v;
    close(fd[0]);
    close(fd[1]);
    return sum;
}

int main(int argc, char **argv)
{
    int rank;
    double west = 1.0, north = 1.0, total;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int row = rank / 3, col = rank % 3;
    MPI_Barrier(MPI_COMM_WORLD);
    printf("rank %d: ready\n", rank);
    fflush(stdout);
    if (col > 0)
        MPI_Recv(&west, 1, MPI_DOUBLE, rank - 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (row > 0)
        MPI_Recv(&north, 1, MPI_DOUBLE, rank - 3, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    double sigma = (row == 1 && col == 1) ? load_cross_section() : 0.01;
    double flux = (west + north) / (2.0 + sigma);
    if (col < 2)
        MPI_Send(&flux, 1, MPI_DOUBLE, rank + 1, 1, MPI_COMM_WORLD);
    if (row < 2)
        MPI_Send(&flux, 1, MPI_DOUBLE, rank + 3, 2, MPI_COMM_WORLD);
    MPI_Allreduce(&flux, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
