/* Hangs. Rank 1 sends on the solver's duplicate of the world; rank 2 receives on the world. */
#include "world.h"

int main(void)
{
    start_mpi();
    MPI_Comm solver;
    MPI_Comm_dup(MPI_COMM_WORLD, &solver);
    MPI_Comm_set_name(solver, "solver");
    say_ready();
    double coarse[32] = {0}, norm = 1;
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 1)
        MPI_Isend(coarse, 32, MPI_DOUBLE, 2, 50, solver, &request);
    if (rank == 2)
        MPI_Irecv(coarse, 32, MPI_DOUBLE, 1, 50, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Allreduce(MPI_IN_PLACE, &norm, 1, MPI_DOUBLE, MPI_SUM, solver);
    return MPI_Finalize();
}
