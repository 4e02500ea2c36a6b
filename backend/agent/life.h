/* Signs of life: what changed in a rank between two looks, and what it waits for. */
#pragma once

#include "backend/agent/capture.h"
#include "backend/protocol/request.h"
#include "backend/model/look.h"

typedef struct LifeProbe LifeProbe;

LifeProbe *life_probe_new(pid_t pid);
void life_probe_free(LifeProbe *probe);

/* Adds to the order for a capture at DEPTH_LIFE what it takes to look harder at a rank that seems still. */
void life_probe_prepare(const LifeProbe *probe, Capture *capture);

/* Sets the look's wait, wait_detail and holder_pid and adds to its marks; at DEPTH_LIFE also `moved`.
 * The look's stack is already set. It does what /proc allows for a capture that failed.
 * It may capture the rank's children, and all probes share caches: use them from the capturer's thread. */
void life_probe_look(LifeProbe *probe, const Capture *capture, Depth depth, Look *look);
