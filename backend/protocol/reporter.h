/* The agent's side of the protocol. It is told all that is seen, every time, and writes only what changed:
 * each stack once, and equal ranks as one group. Not thread-safe. */
#pragma once

#include "backend/model/job.h"
#include "backend/model/observation.h"
#include "backend/protocol/request.h"
#include "backend/system/file_part.h"
#include "rmgr/base/launch.h"

typedef struct Reporter Reporter;

/* One rank as it is now. Everything is borrowed. */
typedef struct {
    guint number;
    ProcessId process;
    const char *program;
    const char *cpus;
    guint cpu_percent;
    guint rss_kb;
    guint thread_count;
    const Look *look;
    const GArray *threads;          /* Thread, the main one first; NULL unless the plan asks */
    const Observation *observation; /* likewise */
} RankSample;

typedef enum {
    REPORT_WHOLE,
    REPORT_NAMES_ONLY, /* a further report, with source lines, follows at once */
} ReportKind;

typedef enum {
    DELIVERY_SENT,
    DELIVERY_GONE, /* it had ended, or its pid now belongs to another process */
    DELIVERY_DENIED,
    DELIVERY_UNCONFIRMED, /* the node did not answer; never sent by an agent */
    DELIVERY_COUNT,
} Delivery;

/* Messages are appended to `out`, a line each; the caller writes them and empties it. */
Reporter *reporter_new(GString *out);
void reporter_free(Reporter *reporter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reporter, reporter_free)

void reporter_greet(Reporter *reporter, const char *address);

/* A report is: for each launch on the node, reporter_launch and then reporter_rank for each of its ranks;
 * last, reporter_finish. A launch or rank of the report before that is left out has ended. */
void reporter_launch(Reporter *reporter, const Launch *launch);
void reporter_rank(Reporter *reporter, const RankSample *sample);
void reporter_finish(Reporter *reporter, guint plan_serial, ReportKind kind);

/* These may come at any time outside a report. */
void reporter_signalled(Reporter *reporter, guint request_id, const ProcessId *processes,
                        const Delivery *deliveries, guint count);
void reporter_detail(Reporter *reporter, const ProcessId *process, const RankDetail *detail,
                     const GArray *threads);
void reporter_variables(Reporter *reporter, const ProcessId *process, const RankVariables *variables);

/* Either `part` or `failure` is NULL. */
void reporter_file(Reporter *reporter, guint request_id, const FilePart *part, const char *failure);

/* `launches` holds LaunchLoad. */
void reporter_load(Reporter *reporter, const NodeLoad *node, const GArray *launches);

/* `parts` holds NodeProfile: all the sums since that request. */
void reporter_profile(Reporter *reporter, guint request_id, const GPtrArray *parts, gboolean last);

/* Says that the agent lives, while a report takes long. `stall` says what it is stuck on, or is NULL. */
void reporter_busy(Reporter *reporter, const char *stall);

/* Why perf events are refused on this node; NULL if they are allowed. */
void reporter_perf(Reporter *reporter, const char *refusal);

/* The CPUs of each of the node's cores, as in Host. */
void reporter_cores(Reporter *reporter, const char *cores);

/* NULL withdraws what was told before. */
void reporter_gpus(Reporter *reporter, const Gpus *gpus);

/* Either `report` or `failure` is NULL. */
void reporter_nccl(Reporter *reporter, guint request_id, const char *report, const char *failure);

/* As in Host. */
void reporter_addresses(Reporter *reporter, const char *addresses);

/* Something wrong on the node as a whole, with its cure. NULL withdraws it. */
void reporter_problem(Reporter *reporter, const char *message);
