/* The thread that follows the plan. All that may take long happens here, away from the main loop. */
#pragma once

#include "backend/agent/outbox.h"

typedef struct Surveyor Surveyor;

Surveyor *surveyor_new(Outbox *outbox);

/* Takes a plan, adoptions or a request for detail. */
void surveyor_submit(Surveyor *surveyor, Request *request);

/* Waits a moment for work in hand, then frees it. FALSE if that work goes on: the process must then exit. */
gboolean surveyor_end(Surveyor *surveyor);
