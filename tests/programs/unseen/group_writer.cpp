/* Hangs. In the second group, rank 5 takes itself for the root of a gather whose root is rank 3. */
#include "world.h"

#include <vector>

int main()
{
    start_mpi();
    MPI_Comm group;
    MPI_Comm_split(MPI_COMM_WORLD, rank / 3, rank, &group);
    say_ready();
    std::vector<double> mine(4, rank), all(12);
    int writer = rank == size - 1 ? rank % 3 : 0;
    MPI_Gather(mine.data(), 4, MPI_DOUBLE, all.data(), 4, MPI_DOUBLE, writer, group);
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
