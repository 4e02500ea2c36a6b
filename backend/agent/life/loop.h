/* What a loop does between its sleeps, read from its code: a look almost never lands in that part. */
#pragma once

#include "backend/agent/life/pose.h"

typedef enum {
    LOOP_FOUND = 1 << 0,
    LOOP_READS_CLOCK = 1 << 1, /* so it may end by itself, though nothing in it changes */
    LOOP_POLLS = 1 << 2,       /* for messages */
} LoopTraits;

/* Of the shortest way from the anchor's call back to that call; else from its callers'. 0 if none is found.
 * Of a Python loop it tells only that it reads the clock. */
guint loop_traits(pid_t pid, Tracee *tracee, const Pose *pose);
