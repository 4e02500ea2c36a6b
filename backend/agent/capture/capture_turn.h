/* Follows the system calls of a sleeping thread from one sleep to the next, in the background. */
#pragma once

#include "backend/agent/capture/capture.h"

typedef enum {
    TURN_MISSED, /* for a passing reason, such as another agent's look: start another */
    TURN_RUNNING,
    TURN_DONE,
    TURN_WITHHELD, /* a stop might cost the thread data */
    TURN_REFUSED,  /* for good: it lasts too long to keep a debugger out for, or cannot be traced */
} TurnState;

/* An atomic GRcBox. Once it is done or refused, each text is empty if there was no such call. */
typedef struct {
    gint state;       /* TurnState, atomic */
    char path[4096];  /* a file that it looked at, outside the system's folders; one that was missing wins */
    int error;        /* that call's errno, or 0 */
    char address[56]; /* that it connected to: "10.0.0.1:5000" */
} Turn;

/* For a thread of the latest capture, whose sleep lasts `seconds`. Never NULL; the caller releases it. */
Turn *turn_follow(Tracee *tracee, pid_t pid, const ThreadCapture *thread, double seconds);
