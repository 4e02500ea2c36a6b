/* What a job uses of what it was given, as bars: cores, memory, time, and the share spent waiting. */
#pragma once

#include "tui/views/engine/pen.h"

/* Takes its room off the top of `area`, unless that is small or the job does not run. */
void meters_paint(const Model *model, const Job *job, Area *area);
