/* The verdict on a job that has ended, from nothing but its ranks' groups. */
#pragma once

#include "backend/model/job.h"

/* A rank that is absent from the step left no dump. Some rank must have a group. */
Verdict *judge_dumps(const Step *step);
