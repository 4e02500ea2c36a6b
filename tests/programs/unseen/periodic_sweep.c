/* Hangs. The sweep was made periodic, so no rank sends before it has received. */
#include "world.h"

int main(void)
{
    start_mpi();
    say_ready();
    double flux[10] = {0};
    MPI_Recv(flux, 10, MPI_DOUBLE, (rank + size - 1) % size, 4, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(flux, 10, MPI_DOUBLE, (rank + 1) % size, 4, MPI_COMM_WORLD);
    return MPI_Finalize();
}
