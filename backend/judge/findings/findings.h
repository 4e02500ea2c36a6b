/* What slows a job, wastes its allocation or will end it. No finding changes a verdict. */
#pragma once

#include "backend/model/job.h"

/* An array of Finding, the most pressing first. The job's usage must be up to date. `wall_time` is in seconds
 * since the epoch. */
GPtrArray *findings_of(const Job *job, gint64 wall_time);

/* Whether a few more seconds of watching could well turn what has been seen into a finding. */
gboolean findings_need_time(const Job *job);

/* The same, where a profile would settle it. */
gboolean findings_need_samples(const Job *job);
