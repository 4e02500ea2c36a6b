/* Adds up what a job's nodes have told of it. */
#pragma once

#include "backend/model/job.h"

/* A job's share of one node. */
typedef struct {
    const Host *host;
    double ranks; /* 0 if it has none there, or the node has not told */
    double age;
    double busy_cpus, lacking_cpus, lifetime_cpus;
    double memory_kb, memory_limit_kb;
    double throttled;
} NodeUsage;

/* The steps with live ranks. The caller frees the array. */
GPtrArray *job_live_steps(const Job *job);

/* NULL if that node is not live, or has told nothing of the step. */
const LaunchLoad *step_load_on(const Step *step, const Host *host);

/* An array of NodeUsage, one for each of the job's hosts. */
GArray *job_node_usages(const Job *job);

/* Of those, the one that is nearest its limit of memory, or else holds the most. NULL if none has ranks. */
const NodeUsage *node_usages_fullest(const GArray *nodes);

/* Brings job->usage and job->memory_history up to date. */
void job_update_usage(Job *job);

/* Whether it holds much of its memory, and has not been seen to stop growing. */
gboolean job_memory_may_run_out(const Job *job);
