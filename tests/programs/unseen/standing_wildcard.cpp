/* Healthy. Each worker waits for a table or for anyone's order to give up, while rank 0 computes the table.
 */
#include "world.h"

enum {
    TABLE = 5,
    GIVE_UP = 666
};

int main()
{
    start_mpi();
    int reason, index;
    double table;
    MPI_Request requests[2];
    MPI_Irecv(&reason, 1, MPI_INT, MPI_ANY_SOURCE, GIVE_UP, MPI_COMM_WORLD, &requests[0]);
    say_ready();
    if (rank == 0) {
        table = long_sum();
        for (int worker = 1; worker < size; worker++)
            MPI_Send(&table, 1, MPI_DOUBLE, worker, TABLE, MPI_COMM_WORLD);
    } else {
        MPI_Irecv(&table, 1, MPI_DOUBLE, 0, TABLE, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
    }
    MPI_Cancel(&requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    return MPI_Finalize();
}
