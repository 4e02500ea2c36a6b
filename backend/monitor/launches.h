/* Joins what each node shows of a launch into steps, and finds or makes the jobs that they belong to. */
#pragma once

#include "backend/monitor/pollers.h"
#include "rmgr/base/launch.h"

typedef struct Launches Launches;
typedef struct NodeLaunch NodeLaunch;
typedef struct Family Family;

/* The launch has found its step. */
typedef void (*StepJoined)(const NodeLaunch *local, gpointer data);

/* A launch as one node shows it. */
struct NodeLaunch {
    Launches *launches;
    StepJoined joined;
    gpointer data;
    Host *host;
    Launch *launch;
    double seen_at;
    Job *job;       /* NULL until it is known */
    Step *step;     /* NULL likewise, and where the node has no ranks of it */
    Family *headed; /* the family that it is the head of, or NULL */
};

Launches *launches_new(const MonitorContext *context, Pollers *pollers);
void launches_free(Launches *launches);

NodeLaunch *node_launch_new(Launches *launches, Host *host, StepJoined joined, gpointer data);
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

typedef void (*AdoptionOrder)(Host *host, const Adoption *adoption, gpointer data);

/* Makes the job's placements its ranks. `order` gets each placement once, to pass it to that host's agent. */
void launches_adopt(Launches *launches, Job *job, AdoptionOrder order, gpointer data);

/* The job "pid:N" for a process on this machine: that of the launcher with that pid, else a new one. */
Job *launches_job_of_pid(Launches *launches, gint32 pid, GError **error);

/* Brings the jobs that no scheduler runs up to date with their ranks. `heard_at` is when an agent last
 * answered. */
void launches_update_jobs(Launches *launches, double heard_at);
