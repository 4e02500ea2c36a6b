#include "rmgr/base/state.h"

const char *end_kind_name(EndKind kind)
{
    static const char *const names[END_KIND_COUNT] = {"unknown",     "completed",   "failed",
                                                      "cancelled",   "out-of-time", "out-of-memory",
                                                      "node-failed", "preempted"};
    return names[kind];
}

const char *job_state_name(JobState state)
{
    static const char *const names[JOB_STATE_COUNT] = {"unknown",    "pending", "held",      "init",
                                                       "launched",   "running", "suspended", "finalized",
                                                       "terminated", "aborted"};
    return names[state];
}

const char *rank_state_name(RankState state)
{
    static const char *const names[RANK_STATE_COUNT] = {"unknown", "init",      "launched",   "running",
                                                        "stopped", "finalized", "terminated", "aborted"};
    return names[state];
}

const char *node_state_name(NodeState state)
{
    static const char *const names[NODE_STATE_COUNT] = {"unknown", "up", "down", "reboot", "unreachable"};
    return names[state];
}

gboolean job_state_waits(JobState state)
{
    return state == JOB_PENDING || state == JOB_HELD;
}

gboolean job_state_ended(JobState state)
{
    return state == JOB_TERMINATED || state == JOB_ABORTED;
}

gboolean job_state_has_processes(JobState state)
{
    return state == JOB_UNKNOWN || (state >= JOB_INIT && state <= JOB_FINALIZED);
}

gboolean rank_state_ended(RankState state)
{
    return state == RANK_TERMINATED || state == RANK_ABORTED;
}
