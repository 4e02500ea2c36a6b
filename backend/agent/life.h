/* Signs of life: what changed in a rank between two looks, and what it waits for. */
#pragma once

#include "backend/agent/capture.h"
#include "backend/protocol/request.h"
#include "rmgr/model/look.h"

typedef struct LifeProbe LifeProbe;

LifeProbe *life_probe_new(pid_t pid);
void life_probe_free(LifeProbe *probe);

/* Whether the next capture should take every thread, to look harder at a rank that seems still. */
gboolean life_probe_wants_threads(const LifeProbe *probe);

/* Sets the look's wait, wait_detail and holder_pid and adds to its marks; at DEPTH_LIFE also `moved`.
 * The look's stack is already set. It does what /proc allows for a capture that failed. */
void life_probe_look(LifeProbe *probe, const Capture *capture, Depth depth, Look *look);
