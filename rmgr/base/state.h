/* The states of jobs, ranks and nodes. Their names are those of the JSON output. Snapshots hold their
 * numbers, so add only at the end. */
#pragma once

#include <glib.h>

typedef enum {
    JOB_UNKNOWN,
    JOB_PENDING,
    JOB_HELD,
    JOB_INIT,
    JOB_LAUNCHED,
    JOB_RUNNING,
    JOB_SUSPENDED,
    JOB_FINALIZED,
    JOB_TERMINATED, /* ended by itself, and well as far as is known */
    JOB_ABORTED,    /* failed, was cancelled or ran out of time */
    JOB_STATE_COUNT,
} JobState;

typedef enum {
    RANK_UNKNOWN,
    RANK_INIT,
    RANK_LAUNCHED,
    RANK_RUNNING,
    RANK_STOPPED,
    RANK_FINALIZED,
    RANK_TERMINATED,
    RANK_ABORTED,
    RANK_STATE_COUNT,
} RankState;

typedef enum {
    NODE_UNKNOWN,
    NODE_UP,
    NODE_DOWN,
    NODE_REBOOT,
    NODE_UNREACHABLE,
    NODE_STATE_COUNT,
} NodeState;

/* How a job ended. */
typedef enum {
    END_UNKNOWN,
    END_COMPLETED,
    END_FAILED,
    END_CANCELLED,
    END_OUT_OF_TIME,
    END_OUT_OF_MEMORY,
    END_NODE_FAILED,
    END_PREEMPTED,
    END_KIND_COUNT,
} EndKind;

const char *end_kind_name(EndKind kind);
const char *job_state_name(JobState state);
const char *rank_state_name(RankState state);
const char *node_state_name(NodeState state);

gboolean job_state_waits(JobState state);
gboolean job_state_ended(JobState state);
/* Also where it may have some: a scheduler loses track of a job just when its nodes are in trouble. */
gboolean job_state_has_processes(JobState state);
gboolean rank_state_ended(RankState state);
