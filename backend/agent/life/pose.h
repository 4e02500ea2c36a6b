/* What one captured thread is doing, and which part of its stack is the program's own state. */
#pragma once

#include "backend/agent/capture.h"
#include "backend/model/calls.h"

typedef enum {
    POSE_UNREAD,
    POSE_CALL,   /* in a communication call that waits, or waiting for a GPU */
    POSE_POLL,   /* in a communication call that returns at once */
    POSE_PARKED, /* in a system call, or spinning in a run-time's barrier or lock */
    POSE_CLOCK,  /* reading the time */
    POSE_RUNNING,
} PoseKind;

typedef struct {
    PoseKind kind;
    const ThreadCapture *thread; /* borrowed for one look */
    int anchor;                  /* the innermost frame whose state counts; -1 if none does */
    Habit habit;                 /* of the frames inside the anchor */
    gboolean callback;           /* a communication call has called the program's own code */
    gboolean helper;             /* a thread of a communication library or a GPU's driver */
    gboolean own;                /* it runs the program's own code */
} Pose;

Pose pose_of(const ThreadCapture *thread);

/* Whether it is in the handler of a fatal signal. */
gboolean pose_has_crashed(const Pose *pose, pid_t pid);

/* " in load, data.c:12", or "". The caller frees. */
char *pose_place(const Pose *pose);
