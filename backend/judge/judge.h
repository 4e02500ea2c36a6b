/* The verdict on a step: a pure function of its ranks' looks. */
#pragma once

#include "backend/judge/limits.h"
#include "backend/model/job.h"

/* `now` is on the model's clock. Never NULL; the caller frees. */
Verdict *judge_step(const Step *step, double now, const JudgeLimits *limits);
