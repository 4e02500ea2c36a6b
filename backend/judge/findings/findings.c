#include "backend/judge/findings/findings.h"

#include "backend/judge/findings/balance.h"
#include "backend/judge/findings/job_usage.h"
#include "backend/judge/findings/rules.h"

/* The most pressing first. */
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

gboolean findings_need_samples(const Job *job)
{
    g_autoptr(GPtrArray) steps = job_live_steps(job);
    gboolean needed = FALSE;
    for (guint i = 0; !needed && !job->profile && i < steps->len; i++)
        needed = looks_hint_at_waste(steps->pdata[i]);
    return needed;
}

gboolean findings_need_time(const Job *job)
{
    return job_memory_may_run_out(job) || findings_need_samples(job);
}
