/* Where a thread was while it ran in the kernel. Most sites let perf events sample only a program's own code,
 * so such time shows as a gap between samples, and its place is a guess from the thread's counters. */
#pragma once

#include "backend/agent/profile/place_table.h"

#include <sys/types.h>

/* Starts with kernel_time_init. */
typedef struct {
    pid_t pid, tid;
    Place last;  /* where it last ran */
    Place entry; /* where it was last seen in code that calls the kernel often */
    Place io;    /* where it was last seen on a file */
    double entry_at, io_at;
    gboolean communicates;
    double bytes, stored_bytes, calls, faults; /* as of the last gap */
} KernelTime;

void kernel_time_init(KernelTime *kernel, pid_t pid, pid_t tid);

/* Tell it of every sample. */
void kernel_time_note(KernelTime *kernel, Place place, gboolean running, double now);

/* The place for a gap of so many seconds. `next` is the sample that ends it, or PLACE_NONE. */
Place kernel_time_place(KernelTime *kernel, PlaceTable *places, double seconds, Place next, double now);
