// Clients fetch a block from rank 0; a helper thread sends the request and main takes the reply.
// Mistake: rank 2 holds the cache lock while it receives, and its helper needs that lock to send.
#define OMPI_SKIP_MPICXX 1
#include <mpi.h>
#include <cstdio>
#include <mutex>
#include <thread>

static std::mutex cache_lock;

static void request_block(int id)
{
    std::lock_guard<std::mutex> hold(cache_lock);
    MPI_Send(&id, 1, MPI_INT, 0, 10, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    int rank, size, provided;
    double block[16] = {};
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    if (provided < MPI_THREAD_MULTIPLE) MPI_Abort(MPI_COMM_WORLD, 1);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    std::printf("rank %d: ready\n", rank);
    std::fflush(stdout);
    if (rank == 0) {
        for (int served = 1; served < size; served++) {
            int id;
            MPI_Status st;
            MPI_Recv(&id, 1, MPI_INT, MPI_ANY_SOURCE, 10, MPI_COMM_WORLD, &st);
            block[0] = id;
            MPI_Send(block, 16, MPI_DOUBLE, st.MPI_SOURCE, 11, MPI_COMM_WORLD);
        }
    } else {
        std::unique_lock<std::mutex> evicting(cache_lock, std::defer_lock);
        const bool cache_full = rank == 2;
        if (cache_full) evicting.lock();
        std::thread helper(request_block, 100 + rank);
        MPI_Recv(block, 16, MPI_DOUBLE, 0, 11, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (cache_full) evicting.unlock();
        helper.join();
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
