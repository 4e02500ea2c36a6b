/* Gathers ranks' changes of state, so that a thousand alike make one event. */
#pragma once

#include "backend/monitor/pollers.h"

typedef struct RankChanges RankChanges;

RankChanges *rank_changes_new(const MonitorContext *context, Pollers *pollers);
void rank_changes_free(RankChanges *changes);

/* Call before the rank's state changes. */
void rank_changes_add(RankChanges *changes, const Rank *rank, RankState to);

/* `hosts` is how many report. With many, changes are gathered for a while longer. */
void rank_changes_emit(RankChanges *changes, guint hosts);
gboolean rank_changes_waiting(const RankChanges *changes);
