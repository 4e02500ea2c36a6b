// C++ jobs for the verdict: `tasks SCENARIO`. Where one rank is to blame, it is rank 1.
#include "scenario.h"

#include <mpi.h>
#include <omp.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <fstream>
#include <future>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

using namespace std::chrono_literals;
using std::this_thread::sleep_for;

static std::atomic<bool> ready;
static std::atomic<long> ticks;

static void lock_order()
{
    static std::mutex first, second;
    const auto take = [](std::mutex &one, std::mutex &other) {
        const std::lock_guard<std::mutex> outer(one);
        sleep_for(50ms);
        const std::lock_guard<std::mutex> inner(other);
    };
    std::thread partner(take, std::ref(second), std::ref(first));
    take(first, second);
    partner.join();
}

static void lost_notification()
{
    std::mutex mutex;
    std::condition_variable changed;
    std::unique_lock<std::mutex> lock(mutex);
    while (!ready)
        changed.wait_for(lock, 100ms);
}

static void broken_promise()
{
    std::promise<int> result;
    result.get_future().get();
}

static void yielding_spin()
{
    while (!ready)
        std::this_thread::yield();
}

static void spin_lock()
{
    pthread_spinlock_t lock;
    pthread_spin_init(&lock, 0);
    pthread_spin_lock(&lock);
    pthread_spin_lock(&lock);
}

static void marker_file()
{
    while (!std::ifstream("done"))
        sleep_for(50ms);
}

static void openmp_lock()
{
    omp_lock_t lock;
    omp_init_lock(&lock);
#pragma omp parallel num_threads(3)
    omp_set_lock(&lock);
}

static void logger_and_pause()
{
    std::thread([] {
        for (std::ofstream log("log");; sleep_for(100ms))
            log << "tick " << ++ticks << std::endl;
    }).detach();
    pause();
}

static void logger_and_spin()
{
    std::thread([] {
        for (;; sleep_for(1s))
            fprintf(stderr, "tick %ld\n", ++ticks);
    }).detach();
    while (!ready)
        continue;
}

static void shell_command()
{
    if (system("mkfifo results; cat results | sort") != 0)
        abort();
}

static void full_pipe()
{
    int ends[2];
    const std::vector<char> block(1 << 20);
    if (pipe(ends) != 0 || write(ends[1], block.data(), block.size()) < 0)
        abort();
}

static void async_work()
{
    std::async(std::launch::async, compute, 1000000000000L).get();
}

static void growing_map()
{
    static std::map<size_t, double> *const table = new std::map<size_t, double>;
    for (;; sleep_for(200ms))
        table->emplace(table->size(), 0);
}

static void steady_deadline()
{
    for (const auto end = std::chrono::steady_clock::now() + 10min; std::chrono::steady_clock::now() < end;)
        sleep_for(100ms);
}

static void burn_time()
{
    for (const double start = omp_get_wtime(); omp_get_wtime() - start < 600;)
        continue;
}

static void timed_condition()
{
    std::promise<int> never;
    never.get_future().wait_for(10min);
}

static void polled_worker()
{
    std::thread([] { ready = compute(1000000000000L) > 0; }).detach();
    while (!ready)
        sleep_for(10ms);
}

static void polled_light_worker()
{
    std::thread([] {
        for (; ticks < 1000000; ticks++)
            sleep_for(20ms);
        ready = true;
    }).detach();
    while (!ready)
        sleep_for(10ms);
}

static void polled_timer()
{
    std::thread([] {
        sleep(600);
        ready = true;
    }).detach();
    while (!ready)
        sleep_for(10ms);
}

static void polled_alarm()
{
    signal(SIGALRM, [](int) { ready = true; });
    alarm(600);
    while (!ready)
        sleep_for(10ms);
}

static void slow_producer()
{
    FILE *lines = popen("while echo 0; do sleep 1; done", "r");
    while (fgetc(lines) != EOF)
        continue;
}

static void compressing_child()
{
    if (system("gzip </dev/zero >/dev/null") != 0)
        abort();
}

static const Scenario scenarios[] = {
    SCENARIO(lock_order),
    SCENARIO(lost_notification),
    SCENARIO(broken_promise),
    SCENARIO(yielding_spin),
    SCENARIO(spin_lock),
    SCENARIO(marker_file),
    SCENARIO(openmp_lock),
    SCENARIO(logger_and_pause),
    SCENARIO(logger_and_spin),
    SCENARIO(shell_command),
    SCENARIO(full_pipe),
    SCENARIO(async_work),
    SCENARIO(growing_map),
    SCENARIO(steady_deadline),
    SCENARIO(burn_time),
    SCENARIO(timed_condition),
    SCENARIO(polled_worker),
    SCENARIO(polled_light_worker),
    SCENARIO(slow_producer),
    SCENARIO(compressing_child),
    SCENARIO(polled_timer),
    SCENARIO(polled_alarm),
    {NULL, NULL},
};

int main(int argc, char **argv)
{
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Barrier(MPI_COMM_WORLD);
    report();
    const int status = rank == odd ? run_scenario(scenarios, argv[1]) : 0;
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Finalize();
    return status;
}
