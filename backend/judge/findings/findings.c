#include "backend/judge/findings/findings.h"

#include "backend/judge/findings/balance.h"
#include "backend/judge/findings/job_usage.h"
#include "backend/judge/findings/rules.h"

/* The most pressing first. */
/* The least shares of lost time that a few seconds can prove. */
static const double GAP_FOR_LOOKS = 0.6;
static const double GAP_FOR_PROFILE = 0.3;

static const struct {
    const char *kind;
    void (*find)(const FindingSearch *search);
    gboolean of_pace; /* it says nothing of a job that hangs */
} rules[] = {
    {"memory-limit", find_memory_limit}, {"time-limit", find_time_limit},
    {"idle-gpu", find_idle_gpus, TRUE},  {"shared-cores", find_shared_cores, TRUE},
    {"slow-node", find_slow_node, TRUE}, {"imbalance", find_imbalance, TRUE},
    {"io-bound", find_io_bound, TRUE},   {"idle-cores", find_idle_cores, TRUE},
};

GPtrArray *findings_of(const Job *job, gint64 wall_time)
{
    g_autoptr(GPtrArray) steps = job_live_steps(job);
    const Step *worst = steps_worst(steps);
    const gboolean hangs = worst && worst->verdict->kind == VERDICT_HUNG;
    FindingSearch search = {.job = job, .steps = steps, .wall_time = wall_time, .findings = findings_new()};
    for (guint i = 0; steps->len && i < G_N_ELEMENTS(rules); i++) {
        search.kind = rules[i].kind;
        if (!hangs || !rules[i].of_pace)
            rules[i].find(&search);
    }
    return search.findings;
}

static gboolean has_hint(const Job *job, double gap)
{
    g_autoptr(GPtrArray) steps = job_live_steps(job);
    gboolean found = FALSE;
    for (guint i = 0; !found && !job->profile && i < steps->len; i++)
        found = looks_hint_at_waste(steps->pdata[i], gap);
    return found;
}

gboolean findings_need_samples(const Job *job)
{
    return has_hint(job, GAP_FOR_PROFILE);
}

gboolean findings_need_time(const Job *job)
{
    return job_memory_may_run_out(job) || has_hint(job, GAP_FOR_LOOKS);
}
