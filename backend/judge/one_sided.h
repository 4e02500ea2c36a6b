/* Blame where ranks wait on a window, of which MPI tells nothing but the call's name. */
#pragma once

#include "backend/judge/tally.h"

/* NULL unless some rank waits for a window's lock, epoch or fence. */
Verdict *blame_one_sided(const Tally *tally);
