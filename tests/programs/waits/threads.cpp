// Each rank waits in two threads at once, for the next rank: the main one for tag 5, and another for tag 6.
#include <cstdio>
#include <mpi.h>
#include <thread>
#include <unistd.h>
#include <vector>

int main(int argc, char **argv)
{
    int provided = 0, rank = 0, size = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const auto receive = [&](int tag) {
        std::vector<double> values(tag);
        MPI_Recv(values.data(), tag, MPI_DOUBLE, (rank + 1) % size, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    };
    std::thread other(receive, 6);
    std::printf("rank %d on here pid %d\n", rank, getpid());
    std::fflush(stdout);
    receive(5);
    other.join();
    return MPI_Finalize();
}
