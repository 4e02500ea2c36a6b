/* Tracer particles are dumped to one shared file with MPI-IO.
 * Mistake: ranks that own no tracers (1 and 4) skip the collective MPI_File_open. */
#include <mpi.h>
#include <stdio.h>

static void dump(const double *x, int count, int first)
{
    MPI_File fh;
    MPI_Status st;
    MPI_File_open(MPI_COMM_WORLD, "tracers.tmp", MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE,
                  MPI_INFO_NULL, &fh);
    MPI_File_write_at_all(fh, (MPI_Offset)first * 8, x, count, MPI_DOUBLE, &st);
    MPI_File_close(&fh);
}

int main(int argc, char **argv)
{
    int rank, end;
    double x[64];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int count = rank % 3 == 1 ? 0 : 64;
    for (int i = 0; i < 64; i++)
        x[i] = rank + i / 64.0;
    MPI_Scan(&count, &end, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    printf("rank %d: ready\n", rank);
    fflush(stdout);
    if (count > 0)
        dump(x, count, end - count);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
