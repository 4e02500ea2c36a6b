/* Follows the system calls of a sleeping thread from one sleep to the next, in the background. */
#pragma once

#include "backend/inspect/unwind/target.h"

#include <sys/types.h>

typedef struct TurnTrace TurnTrace;

typedef enum {
    TURN_RUNNING,
    TURN_MISSED, /* for a passing reason, such as another agent's look */
    TURN_DONE,   /* or refused for good, with no calls */
} TurnState;

/* Each text is NULL if there was no such call. */
typedef struct {
    char *path;    /* a file that it looked at, outside the system's folders; one that was missing wins */
    int error;     /* that call's errno, or 0 */
    char *address; /* that it connected to: "10.0.0.1:5000" */
} TurnCalls;

/* For a thread whose sleep lasts `seconds`. NULL if it may not be interrupted, or if that is too long to keep
 * a debugger out for. */
TurnTrace *turn_trace_start(pid_t pid, pid_t tid, const Target *target, double seconds);
void turn_trace_unref(TurnTrace *trace);

TurnState turn_trace_state(const TurnTrace *trace);

/* Once it is done. Owned by the trace. */
const TurnCalls *turn_trace_calls(const TurnTrace *trace);
