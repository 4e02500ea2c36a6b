// Healthy. Rank 1 anneals a partition in a helper thread. Its main thread waits on the future.
#include <chrono>
#include <cstdio>
#include <future>
#include <mpi.h>
#include <random>
#include <vector>

static std::vector<int> anneal(std::vector<int> owner)
{
    std::mt19937 random(1);
    const auto end = std::chrono::steady_clock::now() + std::chrono::minutes(10);
    while (std::chrono::steady_clock::now() < end) {
        for (int move = 0; move < 1000000; move++) {
            const size_t cell = 1 + random() % (owner.size() - 2);
            const int part = random() % 4;
            if (part == owner[cell - 1] || part == owner[cell + 1] || random() % 100 == 0)
                owner[cell] = part;
        }
    }
    return owner;
}

int main(int argc, char **argv)
{
    int rank, provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    std::vector<int> owner(50000);
    std::future<std::vector<int>> partition;
    if (rank == 1)
        partition = std::async(std::launch::async, anneal, owner);
    std::printf("rank %d: partitioning\n", rank);
    std::fflush(stdout);
    if (rank == 1)
        owner = partition.get();
    MPI_Bcast(owner.data(), owner.size(), MPI_INT, 1, MPI_COMM_WORLD);
    MPI_Finalize();
}
