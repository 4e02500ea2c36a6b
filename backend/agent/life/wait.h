/* What a thread waits for in the kernel, from its system call or, without ptrace, its wait channel. */
#pragma once

#include "backend/agent/life/pose.h"
#include "backend/model/look.h"

typedef struct {
    WaitKind kind;
    int fd;                    /* the descriptor that it waits on, or -1 */
    guint64 path_address;      /* of the file's name, for a call that takes one; else 0 */
    guint64 remainder_address; /* where the kernel writes what is left of the time-out, or 0 */
    pid_t target;              /* the child or thread that it waits for, or the mutex's owner; 0 if unknown */
    gboolean timed;            /* it ends by itself, or may */
    gboolean absolute;         /* at a given time */
    gboolean measured;         /* `seconds` is known */
    double seconds;            /* at most this far from now */
    gboolean shared;           /* a futex in memory that other processes share */
    gboolean frozen;
} Wait;

Wait wait_of(pid_t pid, Target *target, const Pose *pose);

/* Whether a timer's signal may be on its way to the process. */
gboolean wait_expects_alarm(pid_t pid);

/* "/x/y", "pipe:[77]" or the like, from the descriptor or the name; NULL if there is neither.
 * The caller frees. */
char *wait_object(const Wait *wait, pid_t pid, Target *target, const Pose *pose);
