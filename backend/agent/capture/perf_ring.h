/* A perf event that samples one thread by its CPU time, and the ring into which the kernel writes. */
#pragma once

#include "backend/inspect/unwind/processor.h"

#include <linux/perf_event.h>

/* `timer` needs only its period, what to sample beside registers and stack, the stack's size and how to wake.
 * Returns a descriptor, or -1 with errno set. */
int perf_timer_open(struct perf_event_attr timer, pid_t tid);

/* A ring of at least so many bytes, a power of two, after its page of control. NULL on failure. */
struct perf_event_mmap_page *perf_ring_map(int fd, gsize bytes);
void perf_ring_unmap(struct perf_event_mmap_page *ring);

guint64 perf_ring_head(const struct perf_event_mmap_page *ring);

/* Lets the kernel write over all before `position`. */
void perf_ring_release(struct perf_event_mmap_page *ring, guint64 position);

void perf_ring_read(const struct perf_event_mmap_page *ring, guint64 position, void *buffer, gsize size);

/* Reads the registers and the stack that end a sample, from `position` on. NULL if they are of no use. */
GBytes *perf_ring_read_stack(const struct perf_event_mmap_page *ring, guint64 position, Registers *registers);

/* The nanoseconds of CPU time that the event has counted. */
guint64 perf_timer_count(int fd);
