/* Watches bounded samples of a process's memory for change.
 *
 * It reads only pages that are resident, and that are either the process's private data or shared memory.
 * So it never faults a page in, and never touches a device or a file. */
#pragma once

#include "backend/agent/life/pose.h"

typedef enum {
    MEMORY_OWN,     /* the program's globals, and the objects that they and its stack point to */
    MEMORY_ALL,     /* its private memory, up to a limit, the smaller mappings whole */
    MEMORY_SPOTS,   /* a few bytes here and there in all of it: only a bulk change shows in several */
    MEMORY_LIBRARY, /* MPI's own globals */
    MEMORY_SHARED,  /* what it shares with other processes: messages within a node pass through it */
    MEMORY_PART_COUNT,
} MemoryPart;

typedef struct {
    gboolean compared; /* FALSE at the first reading, and where reading is forbidden */
    guint pieces;      /* how many have changed; 0 if the whole is as it has been not long ago */
    gint64 drift;      /* for MEMORY_OWN, as drift_between gives it */
} MemoryChange;

typedef struct MemoryWatch MemoryWatch;

MemoryWatch *memory_watch_new(pid_t pid);
void memory_watch_free(MemoryWatch *watch);

/* Compares a part with its last reading. `capture` tells where the stacks are, and `lead` whose pointers to
 * follow. With `renew`, it then chooses the pages afresh. */
MemoryChange memory_watch_compare(MemoryWatch *watch, MemoryPart part, const Capture *capture,
                                  const Pose *lead, gboolean renew);
