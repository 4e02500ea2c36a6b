/* What a thread spends its time on. */
#pragma once

#include "backend/model/frame.h"

/* Snapshots hold these numbers. */
typedef enum {
    TIME_COMPUTE,
    TIME_COMMUNICATION, /* in a communication call, whether it spins or sleeps there */
    TIME_IO,
    TIME_IDLE, /* asleep, or spinning at a barrier of its threads, on a lock or for a GPU */
    TIME_KIND_COUNT,
} TimeKind;

/* As in JSON: "compute", "communication", "io", "idle". */
const char *time_kind_name(TimeKind kind);

/* For a thread that runs in these frames, which are outermost first and have their roles. */
TimeKind time_kind_of_frames(const Frame *frames, guint depth);
