/* Healthy. A token goes round, so every rank is nearly always receiving from the one before. A tally waits,
 * unread. */
#include "world.h"

enum {
    TOKEN = 1,
    TALLY = 2
};

int main(void)
{
    start_mpi();
    int before = (rank + size - 1) % size, after = (rank + 1) % size, tally;
    long token = 0;
    MPI_Request request;
    MPI_Isend(&rank, 1, MPI_INT, after, TALLY, MPI_COMM_WORLD, &request);
    say_ready();
    if (rank == 0)
        MPI_Send(&token, 1, MPI_LONG, after, TOKEN, MPI_COMM_WORLD);
    for (long laps = 100000000; laps > 0; laps--) {
        MPI_Recv(&token, 1, MPI_LONG, before, TOKEN, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        token++;
        if (rank != 0 || laps > 1)
            MPI_Send(&token, 1, MPI_LONG, after, TOKEN, MPI_COMM_WORLD);
    }
    MPI_Recv(&tally, 1, MPI_INT, before, TALLY, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return MPI_Finalize();
}
