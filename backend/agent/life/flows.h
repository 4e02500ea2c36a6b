/* Bytes that go in and out of a process: its files, its output and its TCP connections. */
#pragma once

#include "backend/agent/life/strand.h"

typedef struct Flows Flows;

typedef struct {
    guint16 signs;
    gboolean side_output; /* another thread than the lead has written a little */
    gboolean unanswered;
} FlowChange;

Flows *flows_new(pid_t pid);
void flows_free(Flows *flows);

/* Since the call before. `others_ran` tells that small traffic may be another thread's heartbeat. */
FlowChange flows_compare(Flows *flows, const Strand *lead, gboolean others_ran);
