/* Reads the variables of live ranks, on request. */
#pragma once

#include "backend/agent/capture/capture.h"
#include "backend/model/variable.h"

/* Fills `results` with one new RankVariables for each of the tracees. */
void variables_take(Capturer *capturer, Tracee *const *tracees, guint count, gboolean all_threads,
                    RankVariables **results);
