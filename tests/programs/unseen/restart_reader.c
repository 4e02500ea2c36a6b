/* Hangs. Rank 2 reads the restart file, but broadcasts it with the default root. */
#include "world.h"

int main(void)
{
    start_mpi();
    say_ready();
    int reader = size / 2, header[4] = {0};
    if (rank == reader) {
        header[0] = 812;
        MPI_Bcast(header, 4, MPI_INT, 0, MPI_COMM_WORLD);
    } else {
        MPI_Bcast(header, 4, MPI_INT, reader, MPI_COMM_WORLD);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
