/* A loop that sleeps until some time has passed changes nothing, and yet is healthy. These find its traces.
 */
#pragma once

#include "backend/agent/life/strand.h"

typedef enum {
    CALENDAR_NONE,
    CALENDAR_START,    /* it may be counting from a date that it holds, or waiting for an alarm */
    CALENDAR_DEADLINE, /* it holds a date that is yet to come */
} Calendar;

/* time() leaves no trace, but the loop must keep a date to compare with. `start_time` is as in ProcStat. */
Calendar clocks_find_date(const Strand *strand, Target *target, guint64 start_time);

/* A hash of the vector registers, and of readings of the clock just below the program's frames.
 * 0 unless the thread was stopped in a system call. */
guint64 clocks_hash_leftovers(const Strand *strand, Target *target);
