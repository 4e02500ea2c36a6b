/* The line by which a rank tells of itself under `ranktop launch --events`. It runs in users' processes, so
 * it needs only the C library. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

/* Holds the rank's number. */
#define RANK_EVENTS_VARIABLE "RANKTOP_EVENTS_RANK"

static inline void tell_rank_event(const char *what)
{
    const char *rank = getenv(RANK_EVENTS_VARIABLE);
    struct utsname machine;
    char stamp[sizeof "2026-01-31T09:30:00Z"];
    strftime(stamp, sizeof stamp, "%FT%TZ", gmtime_r(&(time_t){time(NULL)}, &(struct tm){0}));
    if (rank && uname(&machine) == 0)
        dprintf(STDERR_FILENO, "ranktop: %s rank %s (%s) %s\n", stamp, rank, machine.nodename, what);
}
