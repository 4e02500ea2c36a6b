/* Turns the client's interest into the hosts that need an agent and the plan that those follow. */
#pragma once

#include "backend/monitor/parts.h"

void planner_apply(Monitor *monitor);

/* Whether the pace should change, because someone came to the keys or left them. */
gboolean planner_pace_is_stale(const Monitor *monitor);

/* The mean time between a host's reports, so that all of them together keep under the cap. */
guint planner_interval_ms(double wanted_seconds, guint hosts, gboolean urgent);
