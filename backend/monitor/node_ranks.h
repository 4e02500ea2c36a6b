/* One node as its agent tells of it: applies reports to the model's ranks. */
#pragma once

#include "backend/monitor/launches.h"
#include "backend/protocol/message.h"

NodeRanks *node_ranks_new(Monitor *monitor, Host *host);
void node_ranks_free(NodeRanks *node_ranks);

/* FALSE if the report contradicts those before it. */
gboolean node_ranks_apply(NodeRanks *node_ranks, Message *report);

void node_ranks_take_detail(NodeRanks *node_ranks, Message *message);

/* The agent is gone. Its ranks are unknown until the next one reports; `notable` makes that an event. */
void node_ranks_lose(NodeRanks *node_ranks, gboolean notable);

/* The launch has found its step: moves its ranks there. */
void node_ranks_move_in(NodeRanks *node_ranks, const NodeLaunch *local);
