#include "backend/monitor/usage_watch.h"

#include "backend/judge/findings/findings.h"
#include "backend/judge/findings/job_usage.h"
#include "backend/protocol/protocol.h"

enum {
    INTERVALS_APART = 2, /* of the looks */
    LOADS_PER_SECOND = 1000,
    SHARE_OF_TIME = 100, /* finding may take one part in so many */
    KEYS_QUIET_SECONDS = 1,
    PUT_OFF_SECONDS = 10,
};

static const double FELT_COST = 0.004; /* at the keys */
static const double LEAST_PAUSE = 0.2;

struct UsageWatch {
    const MonitorContext *context;
    AgentPool *agents;
    Job *job;
    double asked_at;
    gboolean all_asked; /* every agent of this job has been, at least once */
    double due_at;
    double cost; /* seconds, last time */
};

UsageWatch *usage_watch_new(const MonitorContext *context, AgentPool *agents)
{
    return g_memdup2(&(UsageWatch){.context = context, .agents = agents}, sizeof(UsageWatch));
}

void usage_watch_free(UsageWatch *watch)
{
    g_free(watch);
}

void usage_update(const Model *model, Job *job)
{
    job_update_usage(job);
    g_ptr_array_unref(job->findings);
    job->findings = findings_of(job, model_wall_time(model));
}

static void ask_if_due(UsageWatch *watch, double now)
{
    const double pause = MAX(INTERVALS_APART * agent_pool_interval_ms(watch->agents) / 1000.0,
                             (double)agent_pool_wanted_count(watch->agents) / LOADS_PER_SECOND);
    const gboolean first = !watch->all_asked && agent_pool_answered(watch->agents);
    if (!first && now - watch->asked_at < pause * (1 - LEAST_PAUSE))
        return;
    g_autoptr(Request) request = request_new(REQUEST_LOAD, PROTOCOL_EVERYONE);
    agent_pool_broadcast(watch->agents, request);
    watch->all_asked |= first;
    watch->asked_at = now;
}

/* What nobody watches any more would go stale. */
static void turn_to(UsageWatch *watch, Job *job, double now)
{
    if (watch->job) {
        watch->job->usage = (JobUsage){0};
        g_ptr_array_set_size(watch->job->findings, 0);
    }
    /* The cost is kept, so that going back to a huge job does not hold up the keys. */
    *watch =
        (UsageWatch){watch->context, watch->agents, job, .asked_at = now, .due_at = now, .cost = watch->cost};
}

void usage_watch_tick(UsageWatch *watch)
{
    const MonitorContext *context = watch->context;
    const Interest *interest = &context->interest;
    const double now = model_now(context->model);
    if (!interest->usage || context->paused)
        return;
    if (interest->job != watch->job)
        turn_to(watch, interest->job, now);
    ask_if_due(watch, now);
    const gboolean felt =
        watch->cost > FELT_COST && !interest->urgent && !context_unattended(context, KEYS_QUIET_SECONDS);
    if (!watch->job || now < watch->due_at + (felt ? PUT_OFF_SECONDS : 0))
        return;
    usage_update(context->model, watch->job);
    watch->cost = model_now(context->model) - now;
    watch->due_at = now + MAX(LEAST_PAUSE, watch->cost * SHARE_OF_TIME);
}
