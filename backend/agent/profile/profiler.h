/* Samples a node's ranks on a thread of its own, and tells the sums. */
#pragma once

#include "backend/agent/outbox.h"
#include "backend/agent/roster.h"

typedef struct Profiler Profiler;

Profiler *profiler_new(Outbox *outbox);

/* Waits for its thread, which a stalled file system can hold for ever. */
void profiler_free(Profiler *profiler);

/* Ends the profile under way, which then tells its last sums, and starts the one that `request` orders. */
void profiler_obey(Profiler *profiler, const Request *request, const Roster *roster);
