/* Hands a launch to the scheduler, as a batch job that runs `ranktop launch` inside its allocation. */
#pragma once

#include "backend/commands/launch/stages.h"

/* As typed. Everything is borrowed and may be NULL. */
typedef struct {
    int nodes;
    char *time;
    char *queue;
    char *name;
    char **properties; /* each a list with commas */
    char **resources;
    char **limits;
} SubmitWishes;

typedef struct {
    GPtrArray *argv; /* NULL-terminated */
    GString *script;
    const char *scheduler;       /* as --rmgr names it */
    const char *other_scheduler; /* one that could have taken it too, or NULL */
} BatchJob;

/* After the setup stage. `flags` are further flags for the launch inside. */
BatchJob *batch_job_new(const Staging *staging, const SubmitWishes *wishes, const char *const *flags,
                        GError **error);
void batch_job_free(BatchJob *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BatchJob, batch_job_free)

/* Returns the job's id, or NULL. `said` gets the scheduler's own words on stderr, warning or refusal. */
char *batch_job_submit(const BatchJob *job, const Staging *staging, GString *said, GError **error);
