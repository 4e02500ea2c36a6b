/* Hangs. Rank 1 leaves the loop on its own residual, and never joins the nonblocking sum. */
#include "world.h"

int main(void)
{
    start_mpi();
    say_ready();
    double local = rank == 1 ? 1 : 1000, global;
    for (int iteration = 0; iteration < 50 && local > 0.2; iteration++) {
        MPI_Request request;
        MPI_Iallreduce(&local, &global, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        local /= 2;
    }
    return MPI_Finalize();
}
