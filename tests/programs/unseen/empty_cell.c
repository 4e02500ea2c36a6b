/* Hangs. Rank 4 runs out of particles and returns before its row's reduction. */
#include <mpi.h>
#include <stdio.h>

static void deposit_charge(int particles, MPI_Comm row)
{
    if (particles == 0)
        return;
    double charge = 1.6e-19 * particles;
    MPI_Allreduce(MPI_IN_PLACE, &charge, 1, MPI_DOUBLE, MPI_SUM, row);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Comm row;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, rank / 3, rank, &row);
    int particles = rank == 4 ? 5 : 1000;
    for (int step = 0; step < 100; step++, particles--) {
        printf("rank %d: step %d\n", rank, step);
        fflush(stdout);
        deposit_charge(particles, row);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
