/* Gathers ranks' changes of state, so that a thousand alike make one event. */
#pragma once

#include "backend/monitor/parts.h"

RankChanges *rank_changes_new(Monitor *monitor);
void rank_changes_free(RankChanges *changes);

/* Call before the rank's state changes. */
void rank_changes_add(RankChanges *changes, const Rank *rank, RankState to);

void rank_changes_emit(RankChanges *changes);
gboolean rank_changes_waiting(const RankChanges *changes);
