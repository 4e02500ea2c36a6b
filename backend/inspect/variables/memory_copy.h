/* Parts of a live process's memory as they were at one instant, as a Target. What the copy lacks is read from
 * the process, counted as a miss, and noted for the next copy to hold. */
#pragma once

#include "backend/inspect/unwind/target.h"

typedef struct {
    Target target; /* first, so that its callbacks find the copy */
    Target *source;
    guint64 stack_address;
    GBytes *stack;
    GBytes *vectors;    /* the thread's NT_PRFPREG, if whoever made the copy had that; owned */
    GHashTable *pages;  /* address -> its bytes, or NULL if it could not be read */
    GHashTable *wanted; /* the addresses of the pages that have been asked for */
    guint misses;
} MemoryCopy;

/* Copies the pages whose addresses are in the set `pages`, which may be NULL. `stack` holds the bytes from
 * `stack_address` up. The source must outlive it. */
MemoryCopy *memory_copy_new(Target *source, GHashTable *pages, guint64 stack_address, GBytes *stack);
void memory_copy_free(MemoryCopy *copy); /* accepts NULL */

/* For reading, until the source's mappings change. */
Target *memory_copy_target(MemoryCopy *copy);
