#include "backend/monitor/planner.h"

#include "rmgr/base/hostlist.h"

#include <math.h>

enum {
    BACKGROUND_HOSTS = 256, /* the most that are reached just to count ranks in a list of jobs */
    REPORTS_PER_SECOND = 2500,
    URGENT_REPORTS_PER_SECOND = 10000,
    LEFT_JOB_SECONDS = 30, /* it stays under watch, so that its verdict is there for a user who comes back */
    UNATTENDED_SECONDS = 300,
    UNATTENDED_FACTOR = 4,
    UNFOCUSED_FACTOR = 2,
};

static const double URGENT_INTERVAL = 0.25;

struct Planner {
    const MonitorContext *context;
    Launches *launches;
    Verdicts *verdicts;
    AgentPool *agents;
    Job *left_job; /* the one that was judged before the focus went, or NULL */
    double left_at;
};

typedef struct {
    const Planner *planner;
    GArray *watches;
    GPtrArray *judged;
    guint background_hosts;
} Planning;

Planner *planner_new(const MonitorContext *context, Launches *launches, Verdicts *verdicts, AgentPool *agents)
{
    const Planner planner = {
        .context = context, .launches = launches, .verdicts = verdicts, .agents = agents};
    return g_memdup2(&planner, sizeof planner);
}

void planner_free(Planner *planner)
{
    g_free(planner);
}

void planner_leave_focus(Planner *planner, const Interest *next)
{
    const Interest *interest = &planner->context->interest;
    if (!interest->job)
        return;
    planner->left_job = !next->job && interest->depth == DEPTH_LIFE ? interest->job : NULL;
    planner->left_at = model_now(planner->context->model);
}

guint planner_interval_ms(double wanted_seconds, guint hosts, gboolean urgent)
{
    const double least = (double)hosts / (urgent ? URGENT_REPORTS_PER_SECOND : REPORTS_PER_SECOND);
    return (guint)CLAMP(ceil(MAX(wanted_seconds, least) * 1000), 1, G_MAXINT / 2);
}

static guint interval_ms(const Planner *planner)
{
    const MonitorContext *context = planner->context;
    if (context->paused)
        return 0;
    double seconds = context->settings->interval;
    if (context->interest.urgent)
        seconds = MIN(seconds, URGENT_INTERVAL);
    else if (context_unattended(context, UNATTENDED_SECONDS))
        seconds *= UNATTENDED_FACTOR;
    else if (!context->interest.job)
        seconds *= UNFOCUSED_FACTOR;
    return planner_interval_ms(seconds, agent_pool_wanted_count(planner->agents), context->interest.urgent);
}

static gboolean left_job_is_over(const Planner *planner)
{
    return planner->left_job && model_now(planner->context->model) - planner->left_at > LEFT_JOB_SECONDS;
}

gboolean planner_pace_is_stale(const Planner *planner)
{
    return interval_ms(planner) != agent_pool_interval_ms(planner->agents) || left_job_is_over(planner);
}

void planner_end_window(Planner *planner)
{
    const guint serial = agent_pool_serial(planner->agents);
    if (!verdicts_take_window_end(planner->verdicts) || !planner->context->interest.urgent ||
        agent_pool_interval_ms(planner->agents) <= URGENT_INTERVAL * 1000)
        return;
    verdicts_foresee_hangs(planner->verdicts);
    planner_apply(planner);
    if (agent_pool_serial(planner->agents) == serial)
        agent_pool_begin_round(planner->agents);
}

/* The hosts that the scheduler gave `part` become hosts of `job`. */
static GPtrArray *allotted_hosts(const MonitorContext *context, Job *job, const Job *part)
{
    GPtrArray *hosts = g_ptr_array_new();
    g_autoptr(GPtrArray) names = part->info.nodes ? hostlist_expand(part->info.nodes, NULL) : NULL;
    for (guint i = 0; names && i < names->len; i++)
        g_ptr_array_add(hosts, context_host(context, names->pdata[i]));
    for (guint i = 0; part->info.placements && i < part->info.placements->len; i++)
        g_ptr_array_add(hosts,
                        context_host(context, g_array_index(part->info.placements, Placement, i).host));
    for (guint i = 0; i < hosts->len; i++) {
        job_add_host(job, hosts->pdata[i]);
        universe_node(job->universe, hosts->pdata[i]);
    }
    return hosts;
}

static void order_adoption(Host *host, const Adoption *adoption, gpointer agents)
{
    agent_pool_adopt(agents, host, adoption);
}

static void want_hosts(const Planner *planner, Job *job, const GPtrArray *later_parts)
{
    /* The later parts of a heterogeneous job go first, since each has its own way in. */
    for (guint i = 0; i < later_parts->len; i++) {
        const Job *part = later_parts->pdata[i];
        if (strcmp(part->info.leader, job->info.id) != 0)
            continue;
        g_autoptr(GPtrArray) hosts = allotted_hosts(planner->context, job, part);
        agent_pool_want(planner->agents, hosts, part);
    }
    /* Expanding the list of a large job at each change of view would be felt at the keys. */
    if (job->info.placements || g_strcmp0(job->hosts_from, job->info.nodes) != 0) {
        g_ptr_array_unref(allotted_hosts(planner->context, job, job));
        g_free(job->hosts_from);
        job->hosts_from = g_strdup(job->info.nodes);
    }
    agent_pool_want(planner->agents, job->hosts, job);
    launches_adopt(planner->launches, job, order_adoption, planner->agents);
}

static Queues queues_to_read(const Planner *planner, const Step *step, gboolean focused)
{
    const Queues asked = focused ? planner->context->interest.queues : QUEUES_OF_NONE;
    const Queues needed = verdicts_step_hangs(planner->verdicts, step) ? QUEUES_OF_WAITERS : QUEUES_OF_NONE;
    return planner->context->settings->no_replica ? QUEUES_OF_NONE : MAX(asked, needed);
}

static void watch_steps(Planning *planning, const Job *job, Depth depth, gboolean focused)
{
    const Interest *interest = &planning->planner->context->interest;
    for (guint i = 0; i < job->steps->len; i++) {
        Step *step = job->steps->pdata[i];
        /* A hang stays under watch after the user looks away, so that its flag in the list stays true. */
        const gboolean hung = step->verdict && step->verdict->kind == VERDICT_HUNG;
        const Depth wanted = hung ? DEPTH_LIFE : depth;
        if (!step->key || step_live_ranks(step) == 0 || wanted <= DEPTH_RANKS)
            continue;
        const Watch watch = {g_strdup(step->key),           wanted,
                             focused && interest->threads,  focused && interest->by_name,
                             focused && interest->observed, queues_to_read(planning->planner, step, focused)};
        g_array_append_val(planning->watches, watch);
        if (wanted == DEPTH_LIFE)
            g_ptr_array_add(planning->judged, step);
    }
}

static gboolean has_processes(const Job *job)
{
    gboolean live = job_state_has_processes(job->info.state);
    for (guint i = 0; !live && i < job->steps->len; i++) {
        const Step *step = job->steps->pdata[i];
        live = step_live_ranks(step) > step->counts[RANK_UNKNOWN];
    }
    return live;
}

static void plan_job(Planning *planning, Job *job, const GPtrArray *later_parts)
{
    const Planner *planner = planning->planner;
    const MonitorContext *context = planner->context;
    const Interest *interest = &context->interest;
    const gboolean focused = job == interest->job;
    const gboolean just_left = !interest->job && job == planner->left_job;
    const Depth depth = focused ? interest->depth : just_left ? DEPTH_LIFE : interest->others;
    if (!focused && interest->array && g_strcmp0(job->info.array, interest->array) != 0)
        return;
    if (depth == DEPTH_NONE || !has_processes(job) || !context_may_inspect(context, job, NULL))
        return;
    if (!focused && !just_left && !interest->urgent) {
        if (planning->background_hosts >= BACKGROUND_HOSTS)
            return;
        g_autoptr(GPtrArray) names = job->info.nodes ? hostlist_expand(job->info.nodes, NULL) : NULL;
        const guint count = MAX(names ? names->len : 1, job->hosts->len);
        if (planning->background_hosts + count > BACKGROUND_HOSTS)
            return;
        planning->background_hosts += count;
    }
    want_hosts(planner, job, later_parts);
    watch_steps(planning, job, depth, focused);
}

static void plan_universe(Planning *planning, const Universe *universe)
{
    g_autoptr(GPtrArray) later_parts = g_ptr_array_new();
    for (guint i = 0; i < universe->jobs->len; i++) {
        Job *job = universe->jobs->pdata[i];
        if (job->info.leader && job_state_has_processes(job->info.state))
            g_ptr_array_add(later_parts, job);
    }
    for (guint i = 0; i < universe->jobs->len; i++)
        plan_job(planning, universe->jobs->pdata[i], later_parts);
}

void planner_apply(Planner *planner)
{
    const MonitorContext *context = planner->context;
    if (context->interest.schedulers_only)
        return;
    g_autoptr(Request) request = request_new(REQUEST_PLAN, NULL);
    g_autoptr(GPtrArray) judged = g_ptr_array_new();
    Planning planning = {.planner = planner, .watches = request->plan.watches, .judged = judged};

    if (left_job_is_over(planner))
        planner->left_job = NULL;
    agent_pool_want_none(planner->agents);
    for (guint i = 0; i < context->model->universes->len; i++)
        plan_universe(&planning, context->model->universes->pdata[i]);
    g_autoptr(GPtrArray) always = g_ptr_array_copy(context->named_hosts, NULL, NULL);
    g_ptr_array_add(always, context->here);
    agent_pool_want(planner->agents, always, NULL);

    request->plan.interval_ms = interval_ms(planner);
    verdicts_follow(planner->verdicts, judged, agent_pool_set_plan(planner->agents, request));
}
