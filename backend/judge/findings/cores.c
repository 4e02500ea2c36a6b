/* Cores that stand idle, are shared, or are slower than the rest. */
#include "backend/judge/findings/job_usage.h"
#include "backend/judge/findings/rules.h"
#include "rmgr/base/hostlist.h"
#include "rmgr/base/text.h"

#include <math.h>

enum {
    SETTLING_SECONDS = 5, /* before that, a job has yet to start its threads */
    LEAST_IDLE_CPUS = 3,
    SWAPPING_KB_PER_SECOND = 1024,
    RANGES_SHOWN = 4,
    NAMES_SHOWN = 40, /* bytes */
};

static const double LITTLE_USE =
    0.4; /* one thread on each two-way core uses half of the CPUs, and wastes none */
static const double CROWDED = 1.8; /* threads on a CPU, where a binding keeps them there */
static const double OVERRUN = 3;   /* the same on a whole node, and threads in a rank */
static const double STARVED = 0.3; /* of the time in which a job's threads could run */
static const double MOSTLY = 0.5;
static const double LITTLE_MEMORY = 0.2;

static char *name_hosts(const GPtrArray *names)
{
    g_autofree char *list = hostlist_fold(names);
    return strlen(list) <= NAMES_SHOWN
               ? g_steal_pointer(&list)
               : g_strdup_printf("%s and %u more", (const char *)names->pdata[0], names->len - 1);
}

static gboolean all_ranks_seen(const GPtrArray *steps, double told)
{
    double size = 0;
    for (guint i = 0; i < steps->len; i++)
        size += ((const Step *)steps->pdata[i])->size;
    return told >= size;
}

void find_idle_cores(const FindingSearch *search)
{
    const Job *job = search->job;
    g_autoptr(GArray) nodes = job_node_usages(job);
    g_autoptr(GPtrArray) empty = g_ptr_array_new();
    double ranks = 0;
    double used = 0;
    for (guint i = 0; i < nodes->len; i++) {
        const NodeUsage *node = &g_array_index(nodes, NodeUsage, i);
        if (node->host->contact != CONTACT_LIVE || node->host->load.measured_at == 0 ||
            (node->ranks > 0 && node->age < SETTLING_SECONDS))
            return;
        if (node->ranks == 0)
            g_ptr_array_add(empty, node->host->name);
        ranks += node->ranks;
        used += MAX(node->ranks, MAX(node->lifetime_cpus, node->busy_cpus + node->lacking_cpus));
    }
    if (!job->info.cpus || !all_ranks_seen(search->steps, ranks) || job->info.leader ||
        strchr(job->info.id, '+'))
        return;
    g_autofree char *names = empty->len ? name_hosts(empty) : NULL;
    if (names)
        findings_add(
            search->findings, search->kind,
            "no rank runs on %s, %u of the job's %u nodes; start ranks there, or ask for fewer nodes", names,
            empty->len, nodes->len);
    else if (used < LITTLE_USE * job->info.cpus && job->info.cpus - used >= LEAST_IDLE_CPUS - MOSTLY)
        findings_add(
            search->findings, search->kind,
            "%.0f process%s at most %.0f of the job's %u CPUs; run more ranks or threads, or ask for "
            "fewer CPUs",
            ranks, ranks == 1 ? " uses" : "es use", used, job->info.cpus);
}

static gboolean is_crowded(const LaunchLoad *load, const Host *host)
{
    if (!load || load->crowded_cpus == 0)
        return FALSE;
    if (load->crowded_cpus < host->load.cpus)
        return load->crowded_threads >= CROWDED * load->crowded_cpus;
    return load->crowded_threads >= OVERRUN * MAX(load->crowded_cpus, rankset_count(load->crowded_ranks));
}

static void find_crowding(const FindingSearch *search, const Step *step)
{
    const Host *host = NULL;
    const LaunchLoad *worst = NULL;
    guint count = 0;
    for (guint i = 0; i < search->job->hosts->len; i++) {
        const LaunchLoad *load = step_load_on(step, search->job->hosts->pdata[i]);
        if (!is_crowded(load, search->job->hosts->pdata[i]))
            continue;
        count++;
        if (worst &&
            load->crowded_threads * worst->crowded_cpus <= worst->crowded_threads * load->crowded_cpus)
            continue;
        worst = load;
        host = search->job->hosts->pdata[i];
    }
    if (!worst)
        return;
    g_autofree char *ranks = rankset_format_brief(worst->crowded_ranks, RANGES_SHOWN);
    g_autofree char *others =
        count > 1 ? g_strdup_printf(", and so it is on %u more node%s", count - 1, text_plural(count - 1))
                  : NULL;
    const gboolean bound = worst->crowded_cpus < host->load.cpus;
    Finding *finding = findings_add(
        search->findings, search->kind, "%.0f busy threads of rank%s %s %s %.0f CPU%s on %s%s; %s",
        worst->crowded_threads, text_plural(rankset_count(worst->crowded_ranks)), ranks,
        bound ? "are bound to" : "share the", worst->crowded_cpus, text_plural((guint64)worst->crowded_cpus),
        host->name, others ? others : "",
        bound ? "give each rank as many CPUs as it has threads, or loosen the binding"
              : "run fewer threads, as with OMP_NUM_THREADS");
    finding->step = g_strdup(step->id);
    rankset_add_all(finding->ranks, worst->crowded_ranks);
}

void find_shared_cores(const FindingSearch *search)
{
    for (guint i = 0; i < search->steps->len; i++)
        find_crowding(search, search->steps->pdata[i]);
}

static double starvation(const NodeUsage *node)
{
    return node->lacking_cpus / MAX(node->busy_cpus + node->lacking_cpus, 1);
}

static double other_load(const NodeUsage *node)
{
    return MAX(node->host->load.busy_cpus - node->busy_cpus, 0);
}

/* Where all nodes carry other load, that is the way of the site, and no node is the odd one. */
static gboolean others_are_free(const GArray *nodes, double load)
{
    guint free_nodes = 0;
    for (guint i = 0; i < nodes->len; i++) {
        const NodeUsage *node = &g_array_index(nodes, NodeUsage, i);
        free_nodes += node->ranks > 0 && node->host->load.busy_cpus > 0 &&
                      starvation(node) < STARVED / OVERRUN && other_load(node) < load / OVERRUN;
    }
    return 2 * free_nodes >= nodes->len;
}

/* What is wrong with it and the cure, or NULL. */
static char *describe_slowness(const NodeUsage *node, gboolean *may_be_odd, const GArray *nodes)
{
    const NodeLoad *load = &node->host->load;
    g_autofree char *swapped = text_kilobytes((guint64)load->swap_kb_per_second);
    if (load->swap_kb_per_second >= SWAPPING_KB_PER_SECOND && load->free_kb < LITTLE_MEMORY * load->memory_kb)
        return g_strdup_printf(
            "reads %s a second back from swap; put fewer ranks on a node, or use nodes with "
            "more memory",
            swapped);
    if (starvation(node) < STARVED)
        return NULL;
    if (node->throttled >= MOSTLY)
        return g_strdup_printf(
            "throttles the job to its quota of CPU, so that it waits %.0f%% of the time; ask "
            "for more CPUs, or run fewer threads",
            100 * starvation(node));
    if (other_load(node) < 1 || !*may_be_odd || !(*may_be_odd = others_are_free(nodes, other_load(node))))
        return NULL;
    return g_strdup_printf(
        "spends %.0f CPU%s on other processes, so that the job waits for one %.0f%% of the "
        "time; ask for whole nodes, or leave this one out",
        other_load(node), text_plural((guint64)round(other_load(node))), 100 * starvation(node));
}

void find_slow_node(const FindingSearch *search)
{
    g_autoptr(GArray) nodes = job_node_usages(search->job);
    gboolean may_be_odd = TRUE;
    for (guint i = 0; i < nodes->len; i++) {
        const NodeUsage *node = &g_array_index(nodes, NodeUsage, i);
        g_autofree char *slowness = node->ranks > 0 ? describe_slowness(node, &may_be_odd, nodes) : NULL;
        if (!slowness)
            continue;
        Finding *finding = findings_add(search->findings, search->kind, "%s %s", node->host->name, slowness);
        const Step *step = search->steps->pdata[0];
        finding->step = g_strdup(step->id);
        for (guint number = 0; number < step->ranks->len; number++)
            if (step_rank(step, number) && step_rank(step, number)->host == node->host)
                rankset_add(finding->ranks, number);
        return;
    }
}
