/* Healthy. Rank 1 sends a header that rank 0 reads last, then works on the body that rank 0 waits for. */
#include "world.h"

enum {
    BODY = 10,
    HEADER = 11
};

int main(void)
{
    start_mpi();
    double header = 1, body;
    MPI_Barrier(MPI_COMM_WORLD);
    say_ready();
    if (rank == 1) {
        MPI_Request request;
        MPI_Isend(&header, 1, MPI_DOUBLE, 0, HEADER, MPI_COMM_WORLD, &request);
        body = long_sum();
        MPI_Send(&body, 1, MPI_DOUBLE, 0, BODY, MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else if (rank == 0) {
        MPI_Recv(&body, 1, MPI_DOUBLE, 1, BODY, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Recv(&header, 1, MPI_DOUBLE, 1, HEADER, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
