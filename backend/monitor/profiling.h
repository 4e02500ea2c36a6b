/* Has the agents profile the job in focus while the interest asks for that, and keeps job->profile. */
#pragma once

#include "backend/monitor/agent_pool.h"

typedef struct Profiling Profiling;

Profiling *profiling_new(const MonitorContext *context, AgentPool *agents);
void profiling_free(Profiling *profiling);

/* Does what is due. Call it often. */
void profiling_tick(Profiling *profiling);
