/* Watches the clock, and prints the microseconds of each stop. It never sleeps, so only a tracer makes it
 * leave the processor of its own accord. */
#include "common.h"

#include <sys/resource.h>

static long stop_count(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

static OWN_FRAME void watch_clock(void)
{
    long stops = stop_count();
    long earlier = microseconds();
    for (long last = earlier;;) {
        const long count = stop_count();
        const long now = microseconds();
        if (count != stops) {
            printf("%ld\n", now - earlier);
            fflush(stdout);
            stops = stop_count();
        }
        earlier = last; /* the stop may have come between the count and the clock */
        last = now;
    }
}

int main(void)
{
    say_ready();
    watch_clock();
}
