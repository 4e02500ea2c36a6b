/* All that ranktop knows. The monitor writes it, on the main loop; everything else only reads. */
#pragma once

#include "backend/model/job.h"

enum {
    MODEL_EVENT_LIMIT = 10000, /* older events are dropped */
};

typedef struct {
    NodeInfo info;
    Host *host;
} Node;

typedef enum {
    UNIVERSE_LOADING,
    UNIVERSE_UP,
    UNIVERSE_DOWN, /* it does not answer; its jobs are as last seen */
    UNIVERSE_ENDED,
} UniverseState;

struct Universe {
    char *name; /* "lab" */
    char *rmgr; /* "slurm", "mpirun" */
    char *host;
    char *user;
    UniverseState state;
    gboolean hidden;  /* another user's launcher, which root's agents see too */
    char *note;       /* why it is down, or how it is being followed; may be NULL */
    double heard_at;  /* model clock; 0 is never */
    GPtrArray *jobs;  /* Job, in the order first seen; skip those that are not `listed` */
    GPtrArray *nodes; /* Node */
    GHashTable *jobs_by_id;
    GHashTable *nodes_by_host;
};

typedef enum {
    EVENT_JOB,
    EVENT_RANK,
    EVENT_NODE,
    EVENT_VERDICT,
    EVENT_ACTION,
    EVENT_KIND_COUNT,
} EventKind;

/* Strings are NULL where they do not apply. */
typedef struct {
    gint64 time; /* microseconds since the epoch */
    EventKind kind;
    const char *job;
    const char *step;
    const char *ranks;
    const char *node;
    const char *from;
    const char *to;
    const char *detail;
} Event;

/* Something that keeps the picture from being whole. */
typedef struct {
    char *source; /* a resource manager or a host */
    char *message;
} Problem;

typedef struct {
    char *user; /* who runs ranktop, and where */
    char *host;
    GPtrArray *universes; /* Universe */
    GHashTable *hosts;    /* host_key -> Host */
    GQueue events;        /* Event, oldest first */
    GPtrArray *problems;  /* Problem, but for lost hosts, which carry their own */
    gint64 epoch;         /* monotonic time at which the clock read 0 */
    gint64 saved_at;      /* for a snapshot, seconds since the epoch; else 0 */
    double frozen_clock;  /* for a snapshot, what the clock reads */
    guint64 revision;     /* rises when universes, jobs, nodes or hosts change */
} Model;

Model *model_new(const char *user, const char *host);
void model_free(Model *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Model, model_free)

/* The model's clock, in seconds; always above 0. */
double model_now(const Model *model);

/* Seconds since the epoch: now, or when the snapshot was saved. */
gint64 model_wall_time(const Model *model);

/* Finds or adds. Short and full names give the same host. */
Host *model_host(Model *model, const char *name);

Universe *model_add_universe(Model *model, const char *rmgr, const char *name);

/* Copies `event`, and stamps it if its time is 0. */
const Event *model_add_event(Model *model, const Event *event);

/* Replaces the problem of that source; a NULL message removes it. */
void model_set_problem(Model *model, const char *source, const char *message);

/* Moves `info` into the job of that id, which is added if it is new. */
Job *universe_put_job(Universe *universe, JobInfo *info);

/* By id or alias; NULL if there is none. */
Job *universe_find_job(const Universe *universe, const char *id);

/* Finds or adds. */
Node *universe_node(Universe *universe, Host *host);

/* The scheduler's word on a node, corrected by ranktop's own contact with it. */
NodeState node_state(const Node *node);

const char *universe_state_name(UniverseState state);
const char *event_kind_name(EventKind kind);

/* One line without its time, raw. The caller frees. */
char *event_describe(const Event *event);

/* Whether the event is of that job, or of a node: those affect any job. */
gboolean event_concerns(const Event *event, const Job *job);
