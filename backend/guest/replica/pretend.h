/* Invents the results of the job's system calls, as in a world where nothing ever arrives. */
#pragma once

#include "backend/guest/replica/messages.h"

typedef struct {
    long pid;
    long tid;
    uint64_t arena_top;
} Pretence;

/* REPLICA_DONE with `result` set; else REPLICA_BLOCKED or REPLICA_CRASHED, if it would never return. */
ReplicaEvent pretend_call(Pretence *pretence, long number, const long *arguments, long *result);
