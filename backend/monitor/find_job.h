/* JOB as users type it. */
#pragma once

#include "backend/monitor/launches.h"

typedef struct {
    const MonitorContext *context;
    const Pollers *pollers; /* NULL, like `launches`, over a frozen model */
    Launches *launches;
} JobFinder;

/* As monitor_find_job and monitor_find_array. */
Job *find_job(const JobFinder *finder, const char *typed, char **step, GError **error);
GPtrArray *find_array(const Model *model, const char *typed);
