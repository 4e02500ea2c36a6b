/* Joins what each node shows of a launch into steps, and finds or makes the jobs that they belong to. */
#pragma once

#include "backend/monitor/parts.h"
#include "rmgr/base/launch.h"

typedef struct NodeRanks NodeRanks;
typedef struct Family Family;

/* A launch as one node shows it. */
typedef struct {
    Launches *launches;
    NodeRanks *node_ranks;
    Host *host;
    Launch *launch;
    double seen_at;
    Job *job;       /* NULL until it is known */
    Step *step;     /* NULL likewise, and where the node has no ranks of it */
    Family *headed; /* the family that it is the head of, or NULL */
} NodeLaunch;

Launches *launches_new(Monitor *monitor);
void launches_free(Launches *launches);

NodeLaunch *node_launch_new(Launches *launches, NodeRanks *node_ranks, Host *host);
void node_launch_free(NodeLaunch *local);

/* Takes `launch`, and looks for its job. */
void node_launch_update(NodeLaunch *local, Launch *launch);

/* A scheduler has answered: looks again for the jobs of nodes' launches that have none. */
void launches_retry(Launches *launches);

/* Whether jobs may yet appear: a host named by the user, or a scheduler that a launch points to, has still
 * to answer. */
gboolean launches_waiting(const Launches *launches);

/* As free_jobs_owners_known. */
gboolean launches_owners_known(const Launches *launches);

/* Has agents treat the job's placements as its ranks. Repeats cost nothing. */
void launches_adopt(Launches *launches, Job *job);

/* The job "pid:N" for a process on this machine: that of the launcher with that pid, else a new one. */
Job *launches_job_of_pid(Launches *launches, gint32 pid, GError **error);

/* Brings the jobs that no scheduler runs up to date with their ranks. */
void launches_update_jobs(Launches *launches);
