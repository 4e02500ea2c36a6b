/* Asks NCCL about the steps whose verdicts wait for its answer, and keeps that in Step.nccl. One node answers
 * for a whole step. */
#pragma once

#include "backend/monitor/agent_pool.h"

typedef struct NcclPoller NcclPoller;

NcclPoller *nccl_poller_new(const MonitorContext *context, AgentPool *agents);
void nccl_poller_free(NcclPoller *poller);

/* `steps` are those that are being judged. */
void nccl_poller_tick(NcclPoller *poller, const GList *steps);
