/* Asks agents for their nodes' load, and keeps the usage and the findings of the job in focus fresh. */
#pragma once

#include "backend/monitor/agent_pool.h"

typedef struct UsageWatch UsageWatch;

UsageWatch *usage_watch_new(const MonitorContext *context, AgentPool *agents);
void usage_watch_free(UsageWatch *watch);

/* Does what is due. Call it often. */
void usage_watch_tick(UsageWatch *watch);

/* Makes the job's usage and findings afresh from the model. */
void usage_update(const Model *model, Job *job);
