/* Reads the node's GPUs every few seconds while it has ranks. The driver may hang, so nobody waits for a
 * reading, and there is never more than one. On a node without GPUs it tells nothing. For one thread. */
#pragma once

#include "backend/agent/outbox.h"
#include "backend/agent/roster.h"

typedef struct GpuReader GpuReader;

GpuReader *gpu_reader_new(Outbox *outbox);
void gpu_reader_free(GpuReader *reader);

/* Before each report: starts a reading if one is due. `ranks` (RosterRank) are those that live. */
void gpu_reader_follow(GpuReader *reader, const GArray *ranks, guint interval_ms);

/* Tells of a reading that has ended or is overdue. Returns when to call again, in monotonic time. */
gint64 gpu_reader_poll(GpuReader *reader);
