/* A rank that polls for a message and watches the clock. It prints each gap in which it did not run: when
 * that ended, and how many nanoseconds it lasted. Time in which it only waited for a free core is left out.
 */
#include "common.h"

#include <fcntl.h>
#include <mpi.h>

enum {
    LEAST_GAP = 2000,
    GAP_LIMIT = 1 << 20,
};

static volatile sig_atomic_t report_due;
static long gaps[GAP_LIMIT][2];

static void on_signal(int number)
{
    report_due = number;
}

static long nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static long time_queued(int schedstat)
{
    char text[128] = "";
    if (pread(schedstat, text, sizeof text - 1, 0) <= 0)
        abort();
    return strtol(strchr(text, ' '), NULL, 10);
}

/* Printing would make gaps of its own, so it waits for SIGUSR1. */
static OWN_FRAME void watch_clock(void)
{
    const int schedstat = open("/proc/thread-self/schedstat", O_RDONLY);
    long queued = time_queued(schedstat);
    int count = 0;
    for (long last = nanoseconds(); !report_due && count < GAP_LIMIT;) {
        int arrived = 0;
        MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &arrived, MPI_STATUS_IGNORE);
        long now = nanoseconds();
        if (now - last > LEAST_GAP) {
            const long before = queued;
            queued = time_queued(schedstat);
            gaps[count][0] = now;
            gaps[count++][1] = now - last - (queued - before);
            now = nanoseconds();
        }
        last = now;
    }
    for (int i = 0; i < count; i++)
        printf("%ld %ld\n", gaps[i][0], gaps[i][1]);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    signal(SIGUSR1, on_signal);
    say_ready();
    watch_clock();
    MPI_Finalize();
    return 0;
}
