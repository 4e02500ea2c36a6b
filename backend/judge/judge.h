/* The verdict on a step, from its ranks' looks alone. docs/verdict.md gives the method. */
#pragma once

#include "backend/model/job.h"

/* `now` is on the model's clock. Nothing is called hung before it has been still for `window` seconds.
 * Costs O(ranks). */
Verdict *judge_step(const Step *step, double now, double window);
