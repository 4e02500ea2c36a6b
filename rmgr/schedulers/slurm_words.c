/* What Slurm's words for a job's state, end and wait mean. */
#include "rmgr/schedulers/slurm.h"

#include <signal.h>
#include <sys/wait.h>

enum {
    LAUNCH_FAILED = 53, /* the low bits of one of Slurm's error codes, which it shows as a signal */
};

static const StateWord job_states[] = {
    {"PENDING", JOB_PENDING},       {"RUNNING", JOB_RUNNING},
    {"COMPLETED", JOB_TERMINATED},  {"CONFIGURING", JOB_INIT},
    {"COMPLETING", JOB_FINALIZED},  {"STAGE_OUT", JOB_FINALIZED},
    {"SUSPENDED", JOB_SUSPENDED},   {"STOPPED", JOB_SUSPENDED},
    {"RESIZING", JOB_RUNNING},      {"SIGNALING", JOB_RUNNING},
    {"REQUEUED", JOB_PENDING},      {"REQUEUE_FED", JOB_PENDING},
    {"REQUEUE_HOLD", JOB_HELD},     {"RESV_DEL_HOLD", JOB_HELD},
    {"SPECIAL_EXIT", JOB_HELD},     {"CANCELLED", JOB_ABORTED},
    {"FAILED", JOB_ABORTED},        {"TIMEOUT", JOB_ABORTED},
    {"NODE_FAIL", JOB_ABORTED},     {"PREEMPTED", JOB_ABORTED},
    {"BOOT_FAIL", JOB_ABORTED},     {"DEADLINE", JOB_ABORTED},
    {"OUT_OF_MEMORY", JOB_ABORTED}, {"REVOKED", JOB_ABORTED},
    {"EXPEDITING", JOB_PENDING},    {NULL, JOB_UNKNOWN},
};

static const StateWord end_kinds[] = {
    {"COMPLETED", END_COMPLETED},   {"FAILED", END_FAILED},
    {"CANCELLED", END_CANCELLED},   {"TIMEOUT", END_OUT_OF_TIME},
    {"DEADLINE", END_OUT_OF_TIME},  {"OUT_OF_MEMORY", END_OUT_OF_MEMORY},
    {"NODE_FAIL", END_NODE_FAILED}, {"BOOT_FAIL", END_NODE_FAILED},
    {"PREEMPTED", END_PREEMPTED},   {NULL, END_UNKNOWN},
};

/* The first pattern that fits counts. */
static const char *const explanations[][2] = {
    {"Resources", "the nodes, memory or GPUs that it needs are in use"},
    {"Priority", "jobs of higher priority are ahead of it"},
    {"DependencyNeverSatisfied",
     "a job that it depends on did not end as required, so it will never start; cancel it"},
    {"Dependency", "it depends on other jobs, which 'squeue -o \"%i %E\"' lists"},
    {"JobHeldUser", "its owner has held it; 'scontrol release' lets it start"},
    {"JobHeldAdmin", "it is held, and only an administrator can release it"},
    {"JobHoldMaxRequeue", "it was held after too many requeues"},
    {"*requeued?held*", "it could not be started and was held; 'scontrol release' tries again"},
    {"BeginTime", "its start time has not come"},
    {"JobArrayTaskLimit", "its array already runs as many tasks as it may"},
    {"Licenses", "the licences that it needs are in use"},
    {"Reservation", "its reservation has not begun, or is full"},
    {"ReqNodeNotAvail*aintenance*",
     "it would run into a maintenance; a shorter time limit may let it start before"},
    {"ReqNodeNotAvail*", "nodes that it needs are down, drained or reserved"},
    {"Nodes required for job are DOWN*",
     "nodes that it needs are down, drained or kept for other partitions"},
    {"NodeDown", "a node that it needs is down"},
    {"BadConstraints", "no nodes have the features that it asks for, so it cannot start as it is"},
    {"PartitionTimeLimit", "it asks for more time than its partition allows, so it cannot start as it is"},
    {"PartitionNodeLimit", "its partition does not allow that number of nodes just now"},
    {"PartitionConfig", "it asks for more than its partition has, so it cannot start as it is"},
    {"PartitionDown", "its partition is down"},
    {"PartitionInactive", "its partition starts no jobs just now"},
    {"InvalidAccount", "its account is not valid"},
    {"InvalidQOS", "its QOS is not valid"},
    {"*NotAllowed", "its account or QOS may not use that partition"},
    {"QOSMin*", "it asks for less than its QOS requires, so it cannot start as it is"},
    {"*Max*PerJob*", "it asks for more than one job may have, so it cannot start as it is"},
    {"*Max*PerNode*", "it asks for more than one node may give it, so it cannot start as it is"},
    {"*Max*PerUser*", "with it, your running jobs would be over the limit for one user"},
    {"*Max*PerAccount*", "with it, your account's running jobs would be over their limit"},
    {"*Grp*RunMin*", "the running jobs of its account or QOS have booked all the time that they may"},
    {"*Grp*Minutes*", "its account or QOS has too little of its budget left"},
    {"Assoc*", "it would be over a limit of your account"},
    {"QOS*", "it would be over a limit of its QOS"},
    {"Prolog", "its nodes are being prepared"},
    {"Cleaning", "its last run is still being cleaned up"},
};

void slurm_read_state(JobInfo *job, const char *word)
{
    job->native_state = g_strndup(word, strcspn(word, " ")); /* "CANCELLED by 1000" */
    job->state = state_of_word(job_states, job->native_state);
    job->end.kind = state_of_word(end_kinds, job->native_state);
}

/* Slurm 22.05's squeue prints a wait status, and all others "CODE:SIGNAL". */
void slurm_read_exit(JobInfo *job, const char *field)
{
    const char *colon = strchr(field, ':');
    const int status = (int)field_count(field);
    const guint signal = colon ? field_count(colon + 1) : WIFSIGNALED(status) ? (guint)WTERMSIG(status) : 0;
    job->end.signal = signal < NSIG ? signal : 0;
    job->end.exit_code = job->end.signal ? 0 : (guint)(colon ? status : WEXITSTATUS(status));
    if (job->end.kind == END_FAILED && signal == LAUNCH_FAILED) {
        job->end = (JobEnd){END_FAILED};
        job->reason =
            g_strdup("its script could not be started, most often since its output file cannot be created");
    } else if (job->end.kind == END_FAILED) {
        job->reason = ending_text((int)job->end.exit_code, (int)job->end.signal);
    }
}

const char *slurm_explain(const char *reason)
{
    for (gsize i = 0; i < G_N_ELEMENTS(explanations); i++)
        if (g_pattern_match_simple(explanations[i][0], reason))
            return explanations[i][1];
    return NULL;
}
