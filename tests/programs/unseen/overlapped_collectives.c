/* Healthy. Odd and even ranks begin two nonblocking collectives in opposite orders; rank 3 works in between.
 */
#include "world.h"

int main(void)
{
    start_mpi();
    MPI_Comm output;
    MPI_Comm_dup(MPI_COMM_WORLD, &output);
    say_ready();
    double energy = 1;
    MPI_Request requests[2];
    if (rank % 2)
        MPI_Ibarrier(output, &requests[0]);
    if (rank == 3)
        energy = long_sum();
    MPI_Iallreduce(MPI_IN_PLACE, &energy, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &requests[1]);
    if (rank % 2 == 0)
        MPI_Ibarrier(output, &requests[0]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    return MPI_Finalize();
}
