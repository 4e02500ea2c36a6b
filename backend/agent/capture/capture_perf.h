/* Takes running threads through perf events. The kernel copies the registers and the stack in a timer
 * interrupt, so the thread is neither stopped nor signalled, and no system call of its is cut short. */
#pragma once

#include "backend/agent/capture/capture_sample.h"

/* The events, kept from one capture to the next: opening one costs far more than a sample. */
typedef struct PerfEvents PerfEvents;

PerfEvents *perf_events_new(void);
void perf_events_free(PerfEvents *events);

/* Waits at most that long for a sample of each of these Samples' threads. The result is SAMPLE_TAKEN,
 * SAMPLE_REFUSED, SAMPLE_IN_KERNEL, or SAMPLE_AGAIN, after which the event stays armed. */
void perf_events_take(PerfEvents *events, const GPtrArray *samples, gint64 microseconds);

/* No sample of that thread is wanted any more: disarms its event, if that is armed. */
void perf_events_forgo(PerfEvents *events, pid_t tid);

void perf_events_close_idle(PerfEvents *events);

/* Why this process may not use perf events, or NULL if it may. The caller frees. */
char *perf_events_refusal(void);
