/* What the monitor's parts share: the model, what the client wants, and the way to tell of a change.
 * It leads to no part. A part that needs another is given it by monitor.c. */
#pragma once

#include "backend/monitor/interest.h"
#include "backend/system/settings.h"

#include <gio/gio.h>

typedef struct {
    void (*changed)(gboolean replan, gpointer data);
    void (*event)(const Event *event, gpointer data);
    gpointer data;
} ContextListener;

typedef struct {
    const Settings *settings;
    Model *model;
    Interest interest;
    gboolean paused;
    gint64 uid;         /* of context_user; -1 for root, who sees everyone's processes */
    gboolean everyone;  /* list all users' jobs */
    const char *sought; /* as in Query; interned */
    const char *named;  /* the job on the command line, without its step; interned, or NULL */
    double active_at;   /* when someone was last at the keys */
    Host *here;
    GPtrArray *named_hosts; /* Host, from --hosts and --hostfile */
    GCancellable *ending;   /* cancelled when the monitor is freed */
    ContextListener listener;
} MonitorContext;

/* Something that a client may show has changed. */
void context_touch(const MonitorContext *context);

/* The same, and the hosts or steps to be watched may have changed too. */
void context_replan(const MonitorContext *context);

/* Adds an event to the model and tells of it. */
void context_emit(const MonitorContext *context, const Event *event);

/* Sets a job's state, as an event. `job->info.state` may hold the new one already. */
void context_job_moved(const MonitorContext *context, Job *job, const char *from, JobState to);

/* Whose jobs are shown unless it is everyone's. */
const char *context_user(const MonitorContext *context);

/* model_host, but loopback names mean this machine. */
Host *context_host(const MonitorContext *context, const char *name);

/* Whether nobody has been at the keys for `seconds`. */
gboolean context_unattended(const MonitorContext *context, double seconds);

/* FALSE, with the cure, if the kernel will not let this user look at that job's ranks. */
gboolean context_may_inspect(const MonitorContext *context, const Job *job, GError **error);
