/* Jobs that no scheduler runs: a free-standing launcher, or one process. Their state follows their ranks. */
#pragma once

#include "backend/monitor/context.h"
#include "rmgr/base/launch.h"

typedef struct FreeJobs FreeJobs;

FreeJobs *free_jobs_new(const MonitorContext *context);
void free_jobs_free(FreeJobs *jobs);

/* Each makes a universe with that one job. */
Job *free_jobs_add_launch(FreeJobs *jobs, const Launch *launch, const Host *host);
Job *free_jobs_add_process(FreeJobs *jobs, gint32 pid, GError **error);

/* These two do nothing for a scheduler's job. `names` may be NULL. */
void free_jobs_add_hosts(FreeJobs *jobs, Job *job, GStrv names);
void free_jobs_set_headed(FreeJobs *jobs, Job *job, gboolean headed);

/* `heard_at` is when an agent last answered. */
void free_jobs_update(FreeJobs *jobs, double heard_at);

/* Whether every job's owner has its name, or has been given up on. */
gboolean free_jobs_owners_known(const FreeJobs *jobs);
