/* The thread that follows the plan. All that may take long happens here, away from the main loop. */
#pragma once

#include "backend/agent/outbox.h"

typedef struct Sampler Sampler;

Sampler *sampler_new(Outbox *outbox);

/* Takes a plan, adoptions or a request for detail, variables, load or a profile. */
void sampler_submit(Sampler *sampler, Request *request);

/* Waits a moment for work in hand, then frees it. FALSE if that work goes on: the process must then exit. */
gboolean sampler_end(Sampler *sampler);
