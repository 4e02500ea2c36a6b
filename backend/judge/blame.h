/* Who is to blame for a step that does not move, by who waits for whom. */
#pragma once

#include "backend/judge/tally.h"

/* For a step with a crashed or stopped rank; else NULL. */
Verdict *blame_halted(const Tally *tally);

/* For a step that is known to hang. Never NULL. */
Verdict *blame_hang(const Tally *tally);

/* The ranks that hold up a still step by waiting for something outside the job, or NULL. The caller frees. */
RankSet *blame_outside_waiters(const Tally *tally);
