/* Where a thread is, and which part of its stack is the program's own state. */
#pragma once

#include "backend/model/calls.h"
#include "backend/model/stack.h"

typedef enum {
    POSITION_UNREAD,
    POSITION_CALL,    /* in a communication call that waits, or waiting for a GPU */
    POSITION_POLL,    /* in a communication call that returns at once */
    POSITION_BLOCKED, /* in a system call, or spinning in a run-time's barrier or lock */
    POSITION_CLOCK,   /* reading the time */
    POSITION_RUNNING,
} PositionKind;

typedef struct {
    PositionKind kind;
    int anchor;        /* the innermost frame whose state counts; -1 if none does */
    gboolean python;   /* that frame is Python's */
    Habit habit;       /* of the frames inside the anchor */
    gboolean callback; /* a communication call has called the program's own code */
    gboolean helper;   /* a thread of a communication library or a GPU's driver */
    gboolean own;      /* it runs the program's own code */
} Position;

/* `stack` may be NULL. `blocked` tells that the thread is in a system call. */
Position position_of(const Stack *stack, gboolean blocked);

gboolean position_is_in_call(const Position *position);
