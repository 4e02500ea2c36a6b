/* Hangs. The last rank has its own boundary routine, which receives with the tag of the other direction. */
#include "world.h"

enum {
    WESTWARD = 21,
    EASTWARD = 22
};

int main(void)
{
    start_mpi();
    MPI_Comm channel;
    int periodic = 0, west, east;
    MPI_Cart_create(MPI_COMM_WORLD, 1, &size, &periodic, 0, &channel);
    MPI_Comm_set_name(channel, "channel");
    MPI_Cart_shift(channel, 0, 1, &west, &east);
    say_ready();
    double edge[16] = {0}, ghost[16], dt = 0.1;
    int tag = east == MPI_PROC_NULL ? WESTWARD : EASTWARD;
    MPI_Sendrecv(edge, 16, MPI_DOUBLE, east, EASTWARD, ghost, 16, MPI_DOUBLE, west, tag, channel,
                 MPI_STATUS_IGNORE);
    MPI_Allreduce(MPI_IN_PLACE, &dt, 1, MPI_DOUBLE, MPI_MIN, channel);
    return MPI_Finalize();
}
