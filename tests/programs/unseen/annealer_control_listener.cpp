// Each rank has a control thread in a standing wildcard receive; rank 1 anneals for six minutes
// while the others wait for its result. No mistake: the job is healthy.
#define OMPI_SKIP_MPICXX 1
#include <mpi.h>
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <random>
#include <thread>

static double anneal(std::chrono::seconds budget)
{
    std::mt19937 rng(5);
    std::uniform_real_distribution<double> move(-1.0, 1.0);
    double best = 1e9;
    const auto end = std::chrono::steady_clock::now() + budget;
    while (std::chrono::steady_clock::now() < end)
        for (int i = 0; i < 200000; i++) {
            const double x = move(rng), y = move(rng);
            best = std::min(best, (x - 0.3) * (x - 0.3) + y * y);
        }
    return best;
}

int main(int argc, char **argv)
{
    int rank, provided, stop = 0;
    MPI_Comm control;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    if (provided < MPI_THREAD_MULTIPLE) MPI_Abort(MPI_COMM_WORLD, 1);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_dup(MPI_COMM_WORLD, &control);
    std::thread listener([control] {
        for (int command = 1; command != 0;)
            MPI_Recv(&command, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, control, MPI_STATUS_IGNORE);
    });
    std::printf("rank %d: ready\n", rank);
    std::fflush(stdout);
    double best = rank == 1 ? anneal(std::chrono::seconds(360)) : 0.0;
    MPI_Bcast(&best, 1, MPI_DOUBLE, 1, MPI_COMM_WORLD);
    MPI_Send(&stop, 1, MPI_INT, rank, 0, control);
    listener.join();
    MPI_Comm_free(&control);
    MPI_Finalize();
    return 0;
}
