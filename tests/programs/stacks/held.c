/* A rank that polls for a message, watches the clock, and prints the microseconds of each stop. It never
 * sleeps, so only a tracer makes it leave the processor of its own accord. */
#include "common.h"

#include <fcntl.h>
#include <mpi.h>
#include <sys/resource.h>

static long stop_count(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

/* A clock that stands still while this thread waits for a free core. */
static long own_time(int schedstat)
{
    char text[128] = "";
    if (pread(schedstat, text, sizeof text - 1, 0) <= 0)
        abort();
    return microseconds() - strtol(strchr(text, ' '), NULL, 10) / 1000;
}

static OWN_FRAME void watch_clock(void)
{
    const int schedstat = open("/proc/thread-self/schedstat", O_RDONLY);
    long stops = stop_count();
    long earlier = own_time(schedstat);
    for (long last = earlier;;) {
        int arrived = 0;
        MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &arrived, MPI_STATUS_IGNORE);
        const long count = stop_count();
        const long now = own_time(schedstat);
        if (count != stops) {
            printf("%ld\n", now - last > last - earlier ? now - last : last - earlier);
            fflush(stdout);
            stops = stop_count();
        }
        earlier = last; /* the stop may have come between the count and the clock */
        last = now;
    }
}

int main(void)
{
    MPI_Init(NULL, NULL);
    say_ready();
    watch_clock();
}
