/* What a scheduler reports, as plain records. Each owns its strings, which may be NULL unless marked. */
#pragma once

#include "rmgr/base/state.h"

enum {
    ENDED_LATELY_SECONDS = 24 * 3600,
    ENDED_LATELY_JOBS = 200, /* the most that are taken from a scheduler's history */
};

/* What the scheduler says of a job that has ended. */
typedef struct {
    EndKind kind;
    guint exit_code; /* of its script or launcher; 0 also if unknown */
    guint signal;    /* that ended that process, or 0 */
} JobEnd;

/* A rank whose process the scheduler itself names. */
typedef struct {
    guint rank;
    char *host;
    gint32 pid;
} Placement;

typedef struct {
    char *id; /* never NULL: "1234", "1234_7", "1234_[8-99]", "5+1", "37.head", "pid:77" */
    char *name;
    char *user;
    char *queue;
    JobState state;
    char *native_state; /* the scheduler's own word */
    char *reason;       /* why it waits, or how it ended */
    char *nodes;        /* a host list */
    guint size;         /* ranks or slots asked for; 0 if unknown */
    gint64 started_at;  /* seconds since the epoch; 0 if it has not, or unknown */
    gint64 ended_at;
    gint64 ends_by;    /* when its time limit runs out; 0 if it has none or does not run */
    guint cpus;        /* allocated, on all its nodes; 0 if unknown */
    guint64 memory_kb; /* likewise */
    GStrv aliases;     /* other ids that name it, as users type them or as job_of returns them */
    char *array;       /* the id of the array that it is a task of */
    guint array_tasks; /* how many waiting tasks this one record stands for; 0 for a single job */
    char *leader;      /* the job that has its ranks: a heterogeneous job's first part, or an outer job */
    gboolean silent;   /* the jobs inside it could not be listed; `reason` says why */
    char *cluster;     /* its cluster, where that is not the one that the scheduler's commands go to anyway */
    char *output_path; /* where its standard output goes, if the listing tells */
    char *spool_path;  /* where that is on its first node until it ends, if elsewhere */
    char *error_path;  /* where its standard error goes, if the listing tells and that is another file */
    const char *explanation; /* static: `reason` in plain words, where that is a code */
    gint64 expected_start;   /* of a waiting job; 0 if the scheduler does not say */
    JobEnd end;
    GArray *placements; /* Placement, or NULL */
} JobInfo;

typedef struct {
    char *job; /* never NULL: its job's id or an alias */
    char *id;  /* never NULL: "0", "batch" */
    char *name;
    char *nodes;
    guint size;
} StepInfo;

typedef struct {
    char *name; /* never NULL */
    NodeState state;
    char *native_state;
    char *reason;
    char *properties; /* separated by commas */
    guint slots;
    guint slots_in_use;
    guint max_slots; /* from a host file: the most ranks even when oversubscribed; 0 is no limit */
} NodeInfo;

typedef struct {
    char *name;    /* of the universe: the cluster or server; NULL if not known */
    char *host;    /* where its controller runs */
    char *note;    /* why it lacks the nodes that were asked for */
    GArray *jobs;  /* JobInfo */
    GArray *steps; /* StepInfo */
    GArray *nodes; /* NodeInfo */
} Listing;

/* Its arrays own the records appended to them. */
Listing *listing_new(void);
void listing_free(Listing *listing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listing, listing_free)

void job_info_clear(JobInfo *info);
void job_info_place(JobInfo *info, guint rank, const char *host, gint32 pid);
void node_info_clear(NodeInfo *info);

/* An array of NodeInfo that owns them. */
GArray *node_infos_new(void);
