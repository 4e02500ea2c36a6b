/* Healthy ranks that sleep until a time, and read the clock where their loop's code does not show it. */
#include "scenario.h"

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>

static time_t (*volatile read_date)(time_t *) = time;

static void date_by_pointer()
{
    for (const time_t end = read_date(nullptr) + 600; read_date(nullptr) < end;)
        usleep(200000);
}

__attribute__((noipa)) static void wait_until(const std::function<bool()> &done)
{
    while (!done())
        usleep(200000);
}

static void clock_in_predicate()
{
    const auto end = std::chrono::steady_clock::now() + std::chrono::minutes(10);
    wait_until([end] { return std::chrono::steady_clock::now() >= end; });
}

static volatile bool limited = true;
static volatile bool cancelled;

/* The shortest way round the loop does not read the clock. */
static void optional_limit()
{
    for (const time_t end = time(nullptr) + 600; !cancelled; usleep(200000))
        if (limited && time(nullptr) >= end)
            break;
}

static void optional_steady_limit()
{
    for (const auto end = std::chrono::steady_clock::now() + std::chrono::minutes(10); !cancelled;
         usleep(200000))
        if (limited && std::chrono::steady_clock::now() >= end)
            break;
}

/* The next two differ from lost_notification in tasks.cpp only in what they compare the time with. */
static void renewed_until_deadline()
{
    std::mutex mutex;
    std::condition_variable changed;
    std::unique_lock<std::mutex> lock(mutex);
    const auto end = std::chrono::steady_clock::now() + std::chrono::minutes(10);
    while (!cancelled && std::chrono::steady_clock::now() < end)
        changed.wait_for(lock, std::chrono::milliseconds(100));
}

static void renewed_with_one_reading()
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
    static const time_t end = time(nullptr) + 600;
    pthread_mutex_lock(&mutex);
    for (timespec next; !cancelled && clock_gettime(CLOCK_REALTIME, &next) == 0 && next.tv_sec++ < end;)
        pthread_cond_timedwait(&changed, &mutex, &next);
}

static const Scenario scenarios[] = {
    SCENARIO(date_by_pointer),
    SCENARIO(clock_in_predicate),
    SCENARIO(optional_limit),
    SCENARIO(optional_steady_limit),
    SCENARIO(renewed_until_deadline),
    SCENARIO(renewed_with_one_reading),
    {},
};

int main(int argc, char **argv)
{
    rank = atoi(getenv("SLURM_PROCID"));
    report();
    return argc > 1 ? run_scenario(scenarios, argv[1]) : 2;
}
