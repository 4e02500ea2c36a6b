/* Hangs. Rank 0's loop stops one short, so it never receives the last rank's synchronous send. */
#include "world.h"

#include <array>

int main()
{
    start_mpi();
    say_ready();
    std::array<float, 100> tile{};
    int workers = size - 1;
    if (rank == 0)
        for (int worker = 1; worker < workers; worker++)
            MPI_Recv(tile.data(), tile.size(), MPI_FLOAT, worker, 3, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    else
        MPI_Ssend(tile.data(), tile.size(), MPI_FLOAT, 0, 3, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
