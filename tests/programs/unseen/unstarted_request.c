/* Hangs. Once its block is dry, rank 2 no longer starts its persistent send to rank 3. */
#include "world.h"

int main(void)
{
    start_mpi();
    int left = (rank + size - 1) % size, right = (rank + 1) % size;
    double edges[2] = {0}, ghosts[2], depth = 1;
    MPI_Request halo[4];
    MPI_Recv_init(&ghosts[0], 1, MPI_DOUBLE, left, 1, MPI_COMM_WORLD, &halo[0]);
    MPI_Recv_init(&ghosts[1], 1, MPI_DOUBLE, right, 2, MPI_COMM_WORLD, &halo[1]);
    MPI_Send_init(&edges[0], 1, MPI_DOUBLE, left, 2, MPI_COMM_WORLD, &halo[2]);
    MPI_Send_init(&edges[1], 1, MPI_DOUBLE, right, 1, MPI_COMM_WORLD, &halo[3]);
    say_ready();
    for (int step = 0; step < 10; step++) {
        int dry = rank == 2 && step >= 2;
        MPI_Startall(dry ? 3 : 4, halo);
        MPI_Waitall(4, halo, MPI_STATUSES_IGNORE);
        MPI_Allreduce(MPI_IN_PLACE, &depth, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
