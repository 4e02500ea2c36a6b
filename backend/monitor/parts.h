/* The monitor as its own parts see it. Nothing outside this folder includes this. */
#pragma once

#include "backend/monitor/monitor.h"

#include <gio/gio.h>

typedef struct Pollers Pollers;
typedef struct AgentPool AgentPool;
typedef struct Launches Launches;
typedef struct Verdicts Verdicts;
typedef struct RankChanges RankChanges;

struct Monitor {
    const Settings *settings;
    Model *model;
    Interest interest;
    Job *left_job; /* the one that was judged before the focus went, or NULL */
    double left_at;
    gboolean paused;
    gint64 uid;        /* of monitor_user; -1 for root, who sees everyone's processes */
    gboolean everyone; /* list all users' jobs */
    double active_at;  /* when someone was last at the keys */
    Host *here;
    GPtrArray *named_hosts; /* Host, from --hosts and --hostfile */
    GPtrArray *listeners;
    GHashTable *works;  /* work under way -> its GDestroyNotify */
    GCancellable *ending; /* cancelled when the monitor is freed */

    /* All NULL in a frozen monitor. */
    Pollers *pollers;
    AgentPool *agents;
    Launches *launches;
    Verdicts *verdicts;
    RankChanges *rank_changes;

    guint output_questions; /* under way */
    gboolean replan_due;
    guint flush_source;
    guint tick_source;
};

/* Something that a client may show has changed. */
void monitor_touch(Monitor *monitor);

/* The same, and the hosts or steps to be watched may have changed too. */
void monitor_replan(Monitor *monitor);

/* Work under way that must end with the monitor. Finishing it calls `destroy`. */
void monitor_begin_work(Monitor *monitor, gpointer work, GDestroyNotify destroy);
void monitor_finish_work(Monitor *monitor, gpointer work);

/* Whose jobs are shown unless it is everyone's. */
const char *monitor_user(const Monitor *monitor);

/* model_host, but loopback names mean this machine. */
Host *monitor_host(Monitor *monitor, const char *name);

/* Whether nobody has been at the keys for `seconds`. */
gboolean monitor_unattended(const Monitor *monitor, double seconds);

/* Sets a job's state, as an event. `job->info.state` may hold the new one already. */
void monitor_job_moved(Monitor *monitor, Job *job, const char *from, JobState to);
