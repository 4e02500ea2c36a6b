/* Why a job that has no processes has none: how it ended, or what it waits for. */
#pragma once

#include "backend/model/end_report.h"

/* `output` is the end of what the job printed, on both streams; NULL if that is not to be had. `down` is a
 * host list of its nodes that are down now, or NULL. It may take a while, and is safe on any thread. */
EndReport *ended_explain(const JobInfo *job, const GString *output, const char *down);

/* "jobs of higher priority are ahead of it (Priority)". Raw; the caller frees. */
char *waiting_reason(const JobInfo *job);

/* When a waiting job should start, as a clause. `now` is in seconds since the epoch. The caller frees. */
char *waiting_forecast(const JobInfo *job, gint64 now);
