/* The verdict on a batch script's own processes. Unlike a launch's ranks they need not work together, and
 * what they wait for may be at work where no rank is. */
#pragma once

#include "backend/judge/judge.h"

/* As judge_step, for a step for which step_is_script holds. */
Verdict *judge_script(const Step *step, double now, const JudgeLimits *limits);
