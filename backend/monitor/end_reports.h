/* Finds out why a job ended, from what its scheduler says and what it printed. */
#pragma once

#include "backend/monitor/monitor.h"

/* For a job that has ended: sets job->end_report within a few timeouts, and listeners hear of it. It is cheap
 * to call again; an answer from just after the end, when the output may not have been whole, is then renewed.
 */
void end_report_fetch(Monitor *monitor, Job *job);
