/* Requests from the dashboard to agents. Each is a JSON array of strings, which GLib alone can read, so the
 * agent needs no JSON library. */
#pragma once

#include <glib.h>

/* How closely a launch is watched. Each includes those before it. */
typedef enum {
    DEPTH_NONE,   /* only what the scheduler says */
    DEPTH_RANKS,  /* processes, states, CPU and memory, from /proc alone */
    DEPTH_STACKS, /* the main thread's stack and its wait */
    DEPTH_LIFE,   /* signs of life, for a verdict */
} Depth;

/* Whose MPI state is read. That takes a replica of the rank, so it is done only when it is wanted. */
typedef enum {
    QUEUES_OF_NONE,
    QUEUES_OF_WAITERS, /* those that stand still in an MPI call; needs DEPTH_LIFE */
    QUEUES_OF_ALL,     /* with all their communicators; needs DEPTH_STACKS */
} Queues;

typedef struct {
    char *key; /* of a Launch */
    Depth depth;
    gboolean threads;  /* also report every thread's stack */
    gboolean by_name;  /* the user asked for these stacks, so a running thread may be stopped for one */
    gboolean recorded; /* also report every observation */
    Queues queues;
} Watch;

/* A process to treat as a rank, whatever its variables say. Its launch has launcher "local" and this key. */
typedef struct {
    char *key;
    guint rank;
    gint32 pid;
} Adoption;

/* The standing order. An agent answers a new serial with a report at once, and then reports at uneven
 * intervals around `interval_ms`. A plan with the serial that it already has is only a heartbeat. */
typedef struct {
    guint serial;
    gint64 uid;        /* whose processes to look at; -1 for everyone's */
    guint interval_ms; /* the mean; 0 for no more reports */
    GStrv variables;   /* to report with each launch; never NULL */
    GArray *watches;   /* Watch; a launch that is not among them is at DEPTH_RANKS */
} Plan;

/* It ends the profile that is under way. */
typedef struct {
    guint for_ms;   /* 0 starts no new one */
    guint every_ms; /* between two answers with the sums so far */
    GStrv keys;     /* of the launches; NULL with none */
} ProfileOrder;

typedef struct {
    gint32 pid;
    guint64 start_time;
} ProcessId;

typedef enum {
    REQUEST_PLAN,
    REQUEST_ADOPT,     /* answered by the next report */
    REQUEST_SIGNAL,    /* answered by reporter_signalled */
    REQUEST_DETAIL,    /* answered by reporter_detail */
    REQUEST_VARIABLES, /* answered by reporter_variables, for each process */
    REQUEST_CORES,     /* answered by reporter_cores */
    REQUEST_PERF,      /* answered by reporter_perf */
    REQUEST_READ,      /* answered by reporter_file */
    REQUEST_LOAD,      /* answered by reporter_load */
    REQUEST_NCCL,      /* answered by reporter_nccl */
    REQUEST_ADDRESSES, /* answered by reporter_addresses */
    REQUEST_PROFILE,   /* answered by reporter_profile */
    REQUEST_QUIT,      /* for an agent that shares its input with others */
} RequestKind;

/* Owns its members. */
typedef struct {
    RequestKind kind;
    char *address;
    guint id;             /* makes the line unique; a signal's answer repeats it */
    int signal;           /* signal */
    gboolean reveal;      /* detail: leave the environment unmasked */
    gboolean all_threads; /* variables */
    guint seconds;        /* nccl, with the next as in NcclQuestion */
    gboolean incomplete;
    GArray *processes; /* signal, detail, variables, nccl: ProcessId */
    GArray *adoptions; /* adopt: Adoption */
    char *path;        /* read, with the next two as for file_part_read */
    goffset offset;
    gsize most;
    ProfileOrder profile;
    Plan plan; /* plan */
} Request;

Request *request_new(RequestKind kind, const char *address);
void request_free(Request *request);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Request, request_free)

/* One line, without its newline. The caller frees. */
char *request_format(const Request *request);
Request *request_parse(const char *line, GError **error);

/* NULL if the plan does not name that launch. */
const Watch *plan_watch(const Plan *plan, const char *key);
