// Hangs. Rank 3's writer thread gives up on an error, so its queue fills. Every rank's heartbeat goes on.
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <fstream>
#include <mpi.h>
#include <mutex>
#include <queue>
#include <string>
#include <thread>

static std::mutex mutex;
static std::condition_variable changed;
static std::queue<double> frames;

static void write_frames(const std::string &path)
{
    std::ofstream file(path);
    while (file) {
        std::unique_lock<std::mutex> lock(mutex);
        changed.wait(lock, [] { return !frames.empty(); });
        file << frames.front() << '\n';
        frames.pop();
        changed.notify_all();
    }
}

static void submit_frame(double frame)
{
    std::unique_lock<std::mutex> lock(mutex);
    changed.wait(lock, [] { return frames.size() < 4; });
    frames.push(frame);
    changed.notify_all();
}

static void heartbeat(int rank)
{
    for (long beat = 0;; beat++) {
        std::ofstream("alive." + std::to_string(rank)) << beat << '\n';
        std::this_thread::sleep_for(std::chrono::seconds(5));
    }
}

int main(int argc, char **argv)
{
    int rank, provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    std::thread(heartbeat, rank).detach();
    std::thread(write_frames, (rank == 3 ? "missing/frames." : "frames.") + std::to_string(rank)).detach();
    for (int step = 0; step < 100; step++) {
        std::printf("rank %d: step %d\n", rank, step);
        std::fflush(stdout);
        double energy = step;
        submit_frame(energy);
        MPI_Allreduce(MPI_IN_PLACE, &energy, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    MPI_Finalize();
}
