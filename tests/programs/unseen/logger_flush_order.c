/* A solver and a logging library each reduce on their own duplicate of the world.
 * Mistake: rank 3's log is full, so it flushes before the solver's reduction instead of after. */
#include <mpi.h>
#include <stdio.h>

static MPI_Comm solver_comm, log_comm;

static void flush_log(double *entries)
{
    double all;
    MPI_Allreduce(entries, &all, 1, MPI_DOUBLE, MPI_SUM, log_comm);
    *entries = 0.0;
}

int main(int argc, char **argv)
{
    int rank;
    double entries = 0.0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_dup(MPI_COMM_WORLD, &solver_comm);
    MPI_Comm_dup(MPI_COMM_WORLD, &log_comm);
    for (int it = 0; it < 40; it++) {
        double local = 1.0 / (1 + it + rank), norm;
        entries += (rank == 3 && it == 17) ? 500 : 4;
        if (it == 17) {
            printf("rank %d: ready\n", rank);
            fflush(stdout);
        }
        int full = entries > 256;
        if (full)
            flush_log(&entries);
        MPI_Allreduce(&local, &norm, 1, MPI_DOUBLE, MPI_SUM, solver_comm);
        if (!full)
            flush_log(&entries);
    }
    MPI_Finalize();
    return 0;
}
