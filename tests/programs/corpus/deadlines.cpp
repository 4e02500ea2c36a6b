/* Healthy ranks that sleep until a time, and read the clock where their loop's code does not show it. */
#include "scenario.h"

#include <chrono>
#include <functional>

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

static const Scenario scenarios[] = {SCENARIO(date_by_pointer), SCENARIO(clock_in_predicate), {}};

int main(int argc, char **argv)
{
    rank = atoi(getenv("SLURM_PROCID"));
    report();
    return argc > 1 ? run_scenario(scenarios, argv[1]) : 2;
}
