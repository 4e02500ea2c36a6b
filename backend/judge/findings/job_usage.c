#include "backend/judge/findings/job_usage.h"

enum {
    HISTORY_LENGTH = 64,
    HISTORY_SECONDS = 1200,
    GROWTH_PARTS = 3, /* growth is steady if it is much the same in each of these */
    UNEVEN_GROWTH = 2,
};

static const double SHORTEST_GROWTH = 2;  /* seconds */
static const double NOTABLE_MEMORY = 0.1; /* of the limit */

GPtrArray *job_live_steps(const Job *job)
{
    GPtrArray *steps = g_ptr_array_new();
    for (guint i = 0; i < job->steps->len; i++)
        if (step_live_ranks(job->steps->pdata[i]))
            g_ptr_array_add(steps, job->steps->pdata[i]);
    return steps;
}

const LaunchLoad *step_load_on(const Step *step, const Host *host)
{
    const GArray *loads = host->contact == CONTACT_LIVE ? host->launch_loads : NULL;
    for (guint i = 0; loads && i < loads->len; i++)
        if (g_strcmp0(g_array_index(loads, LaunchLoad, i).key, step->key) == 0)
            return &g_array_index(loads, LaunchLoad, i);
    return NULL;
}

static double fullness(double kb, double limit_kb)
{
    return limit_kb > 0 ? kb / limit_kb : 0;
}

static NodeUsage usage_on(const Job *job, const Host *host)
{
    NodeUsage node = {.host = host};
    double resident_kb = 0;
    double requested_kb = 0;
    for (guint i = 0; i < job->steps->len; i++) {
        const LaunchLoad *load = step_load_on(job->steps->pdata[i], host);
        if (!load)
            continue;
        node.age = node.ranks > 0 ? MIN(node.age, load->age) : load->age;
        node.ranks += step_live_ranks(job->steps->pdata[i]) ? load->ranks : 0;
        node.busy_cpus += load->busy_cpus;
        node.lacking_cpus += load->lacking_cpus;
        node.lifetime_cpus += load->lifetime_cpus;
        node.throttled = MAX(node.throttled, load->throttled);
        resident_kb += load->resident_kb;
        requested_kb = MAX(requested_kb, load->requested_kb);
        if (fullness(load->group_kb, load->group_limit_kb) > fullness(node.memory_kb, node.memory_limit_kb)) {
            node.memory_kb = load->group_kb;
            node.memory_limit_kb = load->group_limit_kb;
        }
    }
    if (node.memory_limit_kb == 0 || node.memory_limit_kb >= host->load.memory_kb) {
        node.memory_kb = resident_kb;
        node.memory_limit_kb = job->info.memory_kb ? 0 : requested_kb;
    }
    return node;
}

GArray *job_node_usages(const Job *job)
{
    GArray *nodes = g_array_sized_new(FALSE, FALSE, sizeof(NodeUsage), job->hosts->len);
    double ranks = 0;
    gboolean whole = TRUE;
    for (guint i = 0; i < job->hosts->len; i++) {
        const NodeUsage node = usage_on(job, job->hosts->pdata[i]);
        g_array_append_val(nodes, node);
        ranks += node.ranks;
        whole &= node.ranks > 0;
    }
    /* A request is for each node or for each CPU, and the listing does not say which: the larger counts. */
    for (guint i = 0; i < nodes->len; i++) {
        NodeUsage *node = &g_array_index(nodes, NodeUsage, i);
        if (node->memory_limit_kb == 0)
            node->memory_limit_kb =
                (double)job->info.memory_kb * MAX(1.0 / nodes->len, whole ? node->ranks / ranks : 0);
    }
    return nodes;
}

const NodeUsage *node_usages_fullest(const GArray *nodes)
{
    const NodeUsage *fullest = NULL;
    for (guint i = 0; i < nodes->len; i++) {
        const NodeUsage *node = &g_array_index(nodes, NodeUsage, i);
        const double lead = fullest ? fullness(node->memory_kb, node->memory_limit_kb) -
                                          fullness(fullest->memory_kb, fullest->memory_limit_kb)
                                    : 1;
        if (node->ranks > 0 && (lead > 0 || (lead == 0 && node->memory_kb > fullest->memory_kb)))
            fullest = node;
    }
    return fullest;
}

static void remember(GArray *history, MemoryReading reading)
{
    if (history->len && g_array_index(history, MemoryReading, history->len - 1).time >= reading.time)
        return;
    if (history->len == HISTORY_LENGTH)
        for (guint i = 1; i < history->len - 1; i++)
            g_array_remove_index(history, i);
    g_array_append_val(history, reading);
    while (reading.time - g_array_index(history, MemoryReading, 0).time > HISTORY_SECONDS)
        g_array_remove_index(history, 0);
}

static double slope(const MemoryReading *from, const MemoryReading *to)
{
    return (to->kb - from->kb) / (to->time - from->time);
}

static gboolean grows_steadily(const MemoryReading *readings, guint steps)
{
    const double whole = slope(readings, readings + steps);
    gboolean steady = whole > 0;
    for (guint part = 0; steady && part < GROWTH_PARTS; part++) {
        const double own =
            slope(readings + part * steps / GROWTH_PARTS, readings + (part + 1) * steps / GROWTH_PARTS);
        steady = own * UNEVEN_GROWTH >= whole && own <= whole * UNEVEN_GROWTH;
    }
    return steady;
}

/* Over all that is remembered, or else over its later half: a saw's last tooth is no trend. */
static void measure_growth(const GArray *history, JobUsage *usage)
{
    const MemoryReading *last = &g_array_index(history, MemoryReading, history->len - 1);
    const guint spans[] = {history->len - 1, (history->len - 1) / 2};
    for (guint i = 0; i < G_N_ELEMENTS(spans) && spans[i] >= GROWTH_PARTS; i++) {
        const MemoryReading *first = last - spans[i];
        if (last->time - first->time < SHORTEST_GROWTH || !grows_steadily(first, spans[i]))
            continue;
        usage->memory_kb_per_second = slope(first, last);
        usage->growth_seconds = last->time - first->time;
        return;
    }
}

static void measure_waiting(const Job *job, JobUsage *usage)
{
    g_autoptr(GPtrArray) steps = job_live_steps(job);
    double ranks = 0;
    for (guint i = 0; i < steps->len; i++) {
        const Step *step = steps->pdata[i];
        for (guint number = 0; number < step->ranks->len; number++) {
            const Rank *rank = step->ranks->pdata[number];
            if (!rank || rank->life.timed_looks == 0 || rank->look.state != RANK_RUNNING)
                continue;
            ranks++;
            usage->looks += rank->life.timed_looks;
            usage->waiting += life_waiting(&rank->life);
        }
    }
    usage->looks /= MAX(ranks, 1);
    usage->waiting /= MAX(ranks, 1);
}

void job_update_usage(Job *job)
{
    g_autoptr(GArray) nodes = job_node_usages(job);
    const NodeUsage *fullest = node_usages_fullest(nodes);
    JobUsage *usage = &job->usage;
    *usage = (JobUsage){0};
    measure_waiting(job, usage);
    if (!fullest)
        return;
    for (guint i = 0; i < nodes->len; i++)
        usage->busy_cpus += g_array_index(nodes, NodeUsage, i).busy_cpus;
    usage->measured_at = fullest->host->load.measured_at;
    usage->memory_kb = fullest->memory_kb;
    usage->memory_limit_kb = fullest->memory_limit_kb;
    if (!job->memory_history)
        job->memory_history = g_array_new(FALSE, FALSE, sizeof(MemoryReading));
    remember(job->memory_history, (MemoryReading){usage->measured_at, usage->memory_kb});
    measure_growth(job->memory_history, usage);
}

gboolean job_memory_may_run_out(const Job *job)
{
    const GArray *history = job->memory_history;
    if (fullness(job->usage.memory_kb, job->usage.memory_limit_kb) < NOTABLE_MEMORY || !history ||
        job->usage.memory_kb_per_second > 0)
        return FALSE;
    const MemoryReading *last = &g_array_index(history, MemoryReading, history->len - 1);
    return history->len == 1 || last->kb > last[-1].kb;
}
