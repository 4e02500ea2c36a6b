/* Turns the client's interest into the hosts that need an agent and the plan that those follow. */
#pragma once

#include "backend/monitor/agent_pool.h"

typedef struct Planner Planner;

Planner *planner_new(const MonitorContext *context, Launches *launches, Verdicts *verdicts,
                     AgentPool *agents);
void planner_free(Planner *planner);

/* Call before the interest changes to `next`. A job that was judged stays so for a while. */
void planner_leave_focus(Planner *planner, const Interest *next);

void planner_apply(Planner *planner);

/* In a job so large that the cap spaces its looks, asks for the one that ends the window when it is due. */
void planner_end_window(Planner *planner);

/* Whether the pace should change, because someone came to the keys or left them. */
gboolean planner_pace_is_stale(const Planner *planner);

/* The mean time between a host's reports, so that all of them together keep under the cap. */
guint planner_interval_ms(double wanted_seconds, guint hosts, gboolean urgent);
