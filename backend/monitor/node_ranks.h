/* One node as its agent tells of it: applies reports to the model's ranks. */
#pragma once

#include "backend/monitor/launches.h"
#include "backend/monitor/rank_changes.h"
#include "backend/monitor/verdicts.h"
#include "backend/protocol/message.h"

typedef struct NodeRanks NodeRanks;

/* The parts that a node's reports go to. */
typedef struct {
    Launches *launches;
    RankChanges *rank_changes;
    Verdicts *verdicts;
} ReportUsers;

/* `users` is borrowed. */
NodeRanks *node_ranks_new(const MonitorContext *context, const ReportUsers *users, Host *host);
void node_ranks_free(NodeRanks *node_ranks);

/* FALSE if the report contradicts those before it. */
gboolean node_ranks_apply(NodeRanks *node_ranks, Message *report);

/* Also takes variables. */
void node_ranks_take_detail(NodeRanks *node_ranks, Message *message);

/* The agent is gone. Its ranks are unknown until the next one reports; `notable` makes that an event. */
void node_ranks_lose(NodeRanks *node_ranks, gboolean notable);
