/* Where one thread spends its time. Samples say where it runs and where it sleeps; the kernel's exact totals
 * say how long it does each. */
#pragma once

#include "backend/agent/profile/place_table.h"
#include "backend/system/proc.h"

/* In seconds. */
typedef struct {
    double running;
    double asleep;
} Weights;

/* Starts with thread_times_init. */
typedef struct {
    GHashTable *weights; /* Place -> Weights; PLACE_NONE for samples without a stack */
    Weights total;
    guint samples;
    ProcSchedule first, last;
    double began, ended; /* when those were read */
} ThreadTimes;

void thread_times_init(ThreadTimes *times, ProcSchedule schedule, double now);
void thread_times_clear(ThreadTimes *times);

void thread_times_add(ThreadTimes *times, Place place, Weights weights);

/* Whether most of its time so far was in a parallel region of OpenMP, or in a pool that serves those. */
gboolean thread_times_mostly_in_team(const ThreadTimes *times, const PlaceTable *places);

/* Appends a rank of these threads (ThreadTimes; the main one first) to `node`. `indices` maps the Stacks that
 * the node has to their indices there. `helpers_lacking` is how long its child processes had no CPU. */
void thread_times_report(const GPtrArray *threads, guint number, double helpers_lacking,
                         const PlaceTable *places, GHashTable *indices, NodeProfile *node);
