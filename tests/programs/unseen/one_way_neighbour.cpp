/* Hangs. Rank 2 lists rank 5 as a neighbour, but rank 5 does not list rank 2. */
#include "world.h"

#include <vector>

int main()
{
    start_mpi();
    say_ready();
    std::vector<int> neighbours{(rank + 1) % size, (rank + size - 1) % size};
    if (rank == 2)
        neighbours.push_back(5);
    int count = neighbours.size(), index;
    std::vector<MPI_Request> receives(count), sends(count);
    std::vector<double> ghosts(count);
    double value = rank;
    for (int i = 0; i < count; i++) {
        MPI_Irecv(&ghosts[i], 1, MPI_DOUBLE, neighbours[i], 60, MPI_COMM_WORLD, &receives[i]);
        MPI_Isend(&value, 1, MPI_DOUBLE, neighbours[i], 60, MPI_COMM_WORLD, &sends[i]);
    }
    for (int i = 0; i < count; i++)
        MPI_Waitany(count, receives.data(), &index, MPI_STATUS_IGNORE);
    MPI_Waitall(count, sends.data(), MPI_STATUSES_IGNORE);
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return MPI_Finalize();
}
