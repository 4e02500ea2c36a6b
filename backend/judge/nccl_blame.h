/* What follows from an answer that NCCL has given twice, for a step whose ranks are all still. */
#pragma once

#include "backend/judge/tally.h"

/* For members that are gone or have failed; else NULL. Counts are judged as groups. */
Verdict *nccl_blame(const Tally *tally, const NcclAnswer *answer);

/* If all ranks are there and wait alike; else NULL. NCCL's text gives no counts then. */
Verdict *nccl_judge_equal_counts(const Tally *tally, const NcclAnswer *answer);

/* Adds a line (char *) for each of a few counters. */
void nccl_add_counts(const NcclAnswer *answer, GPtrArray *evidence);
