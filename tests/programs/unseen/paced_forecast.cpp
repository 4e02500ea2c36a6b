// Healthy. A nowcast tied to the clock: the last rank takes a reading every 20 s, and the model ranks
// assimilate it.
#include <chrono>
#include <cstdio>
#include <mpi.h>
#include <thread>

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const bool observer = rank == size - 1;
    MPI_Comm component;
    MPI_Comm_split(MPI_COMM_WORLD, observer, rank, &component);
    std::printf("rank %d: cycling\n", rank);
    std::fflush(stdout);

    auto due = std::chrono::steady_clock::now();
    double state = rank;
    for (int cycle = 0; cycle < 30; cycle++) {
        double reading = 280 + 0.1 * cycle;
        if (observer)
            std::this_thread::sleep_until(due += std::chrono::seconds(20));
        MPI_Bcast(&reading, 1, MPI_DOUBLE, size - 1, MPI_COMM_WORLD);
        if (!observer) {
            state = (state + reading) / (2 * (size - 1));
            MPI_Allreduce(MPI_IN_PLACE, &state, 1, MPI_DOUBLE, MPI_SUM, component);
        }
    }
    MPI_Finalize();
}
