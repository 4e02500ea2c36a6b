/* The full-screen dashboard. */
#pragma once

#include "backend/monitor/monitor.h"

/* Runs until the user quits or the terminal closes, and restores the terminal. With `job` (JOB as typed;
 * may be NULL) it opens on that job's ranks; if there is no such job it ends with that error. */
gboolean dashboard_run(Monitor *monitor, const char *job, GError **error);
