/* The dashboard's side of the protocol: one line from an agent, checked and in plain structs.
 * A slot is the small number by which an agent names one of its ranks. */
#pragma once

#include "backend/protocol/decoder.h"
#include "backend/protocol/reporter.h"

typedef enum {
    MESSAGE_REPORT,
    MESSAGE_SIGNALLED,
    MESSAGE_DETAIL,
    MESSAGE_BUSY,
    MESSAGE_PROBLEM,
    MESSAGE_CORES,
    MESSAGE_PERF,
    MESSAGE_FILE,
    MESSAGE_LOAD,
    MESSAGE_PROFILE,
    MESSAGE_VARIABLES,
    MESSAGE_GPUS,
    MESSAGE_NCCL,
    MESSAGE_ADDRESSES,
} MessageKind;

typedef struct {
    guint id;
    Launch *launch; /* may be stolen */
} LaunchRow;

typedef struct {
    guint slot;
    guint launch;
    guint number;
    ProcessId process;
    const char *program;
    const char *cpus;
} RankRow;

typedef struct {
    RankSet *slots;
    Look look;
} LookRow;

typedef struct {
    guint slot;
    GArray *threads; /* may be stolen */
} ThreadsRow;

typedef struct {
    guint slot;
    Observation *observation;
} ObservationRow;

typedef struct {
    guint slot;
    guint cpu_percent;
    guint rss_kb;
    guint thread_count;
} UsageRow;

typedef struct {
    guint pid;
    guint delivery;
} DeliveryRow;

/* Members of other kinds are NULL. */
typedef struct {
    MessageKind kind;
    guint id; /* report: the plan's serial; signalled, file, nccl: the request's id; detail, variables: the
                 pid */
    gboolean more; /* report: another follows with source lines; profile: more sums follow */
    GArray *launches;
    GArray *ranks;
    GArray *usage;
    GArray *looks;
    GArray *thread_lists;
    GArray *observations;
    GArray *gone;  /* guint: slots */
    GArray *ended; /* guint: launch ids */
    GArray *deliveries;
    RankDetail *detail; /* may be stolen, as may `threads` */
    GArray *threads;
    RankVariables *variables; /* may be stolen */
    GPtrArray *profiles;      /* NodeProfile */
    NodeLoad load;
    GArray *launch_loads; /* may be stolen */
    Gpus *gpus;           /* may be NULL, and may be stolen */
    const char *report;   /* nccl, unless `text` says why not */
    FilePart part;        /* file, unless `text` says why not */
    const char *text;     /* busy, problem, cores, perf, file, nccl, addresses; may be NULL */
    cJSON *document;      /* holds the borrowed strings */
} Message;

/* `decoder` belongs to that agent's stream. NULL if the line is no valid message. */
Message *message_parse(Decoder *decoder, const char *line, gsize length);
void message_free(Message *message);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Message, message_free)
