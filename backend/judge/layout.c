#include "backend/judge/layout.h"

enum {
    CPU_LIMIT = 8192, /* the kernel's own */
};

static void node_layout_free(gpointer data)
{
    NodeLayout *node = data;
    g_ptr_array_unref(node->ranks);
    g_hash_table_unref(node->sharing);
    g_free(node);
}

/* The cores under a list of CPUs, each named by its first hardware thread. Empty if the list is unknown. */
static RankSet *cores_under(const char *cpus, const GPtrArray *siblings)
{
    g_autoptr(RankSet) threads = cpus ? rankset_parse(cpus, NULL) : NULL;
    RankSet *cores = rankset_new();
    guint count = 0;
    const RankRange *ranges = threads ? rankset_ranges(threads, &count) : NULL;
    for (guint i = 0; i < count; i++)
        for (guint cpu = ranges[i].first; cpu <= MIN(ranges[i].last, CPU_LIMIT); cpu++)
            rankset_add(cores, cpu < siblings->len && siblings->pdata[cpu]
                                   ? GPOINTER_TO_UINT(siblings->pdata[cpu]) - 1
                                   : cpu);
    return cores;
}

/* By CPU, its core's first thread plus 1. */
static GPtrArray *read_siblings(const Host *host, guint *threads)
{
    GPtrArray *siblings = g_ptr_array_new();
    g_auto(GStrv) cores = g_strsplit(host->cores ? host->cores : "", " ", CPU_LIMIT);
    for (char **core = cores; *core; core++) {
        g_autoptr(RankSet) set = rankset_parse(*core, NULL);
        guint count = 0;
        const RankRange *ranges = set ? rankset_ranges(set, &count) : NULL;
        for (guint i = 0; i < count; i++) {
            for (guint cpu = ranges[i].first; cpu <= MIN(ranges[i].last, CPU_LIMIT); cpu++, (*threads)++) {
                g_ptr_array_set_size(siblings, (gint)MAX(siblings->len, cpu + 1));
                siblings->pdata[cpu] = GUINT_TO_POINTER(rankset_first(set) + 1);
            }
        }
    }
    return siblings;
}

static gboolean lies_within(const RankSet *inner, const RankSet *outer)
{
    guint count = 0;
    const RankRange *ranges = rankset_ranges(inner, &count);
    for (guint i = 0; i < count; i++)
        for (guint core = ranges[i].first; core <= ranges[i].last; core++)
            if (!rankset_contains(outer, core))
                return FALSE;
    return count > 0;
}

/* Unbound ranks may all run anywhere, so overlap alone says nothing: ranks must share a core when more of
 * them are confined to some rank's cores than those are. */
static void find_sharing(gpointer data, G_GNUC_UNUSED gpointer unused)
{
    NodeLayout *node = data;
    guint threads = 0;
    g_autoptr(GPtrArray) siblings = read_siblings(node->host, &threads);
    g_autoptr(GPtrArray) cores = g_ptr_array_new_with_free_func((GDestroyNotify)rankset_free);
    g_autoptr(GHashTable) checked = g_hash_table_new(NULL, NULL);
    node->slots = node->slots ? node->slots : threads;
    for (guint i = 0; i < node->ranks->len; i++)
        g_ptr_array_add(cores, cores_under(((const Rank *)node->ranks->pdata[i])->cpus, siblings));
    for (guint i = 0; i < cores->len; i++) {
        if (!g_hash_table_add(checked, ((const Rank *)node->ranks->pdata[i])->cpus))
            continue;
        g_autoptr(GPtrArray) confined = g_ptr_array_new();
        for (guint j = 0; j < cores->len; j++)
            if (lies_within(cores->pdata[j], cores->pdata[i]))
                g_ptr_array_add(confined, node->ranks->pdata[j]);
        for (guint j = 0; confined->len > rankset_count(cores->pdata[i]) && j < confined->len; j++)
            g_hash_table_add(node->sharing, confined->pdata[j]);
    }
}

static NodeLayout *node_layout_new(const Rank *rank)
{
    const Node *node = g_hash_table_lookup(rank->step->job->universe->nodes_by_host, rank->host);
    /* Without a scheduler a node's slots are only a count of its ranks. */
    const guint slots = node && node->info.native_state ? node->info.slots : 0;
    return g_memdup2(&(NodeLayout){rank->host, slots, g_ptr_array_new(), g_hash_table_new(NULL, NULL)},
                     sizeof(NodeLayout));
}

GPtrArray *layout_of(const GPtrArray *steps)
{
    GPtrArray *nodes = g_ptr_array_new_with_free_func(node_layout_free);
    g_autoptr(GHashTable) by_host = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < steps->len; i++) {
        const Step *step = steps->pdata[i];
        for (guint number = 0; number < step->ranks->len; number++) {
            Rank *rank = step_rank(step, number);
            if (!rank || rank_state_ended(rank->look.state))
                continue;
            if (!g_hash_table_contains(by_host, rank->host)) {
                g_ptr_array_add(nodes, node_layout_new(rank));
                g_hash_table_insert(by_host, rank->host, nodes->pdata[nodes->len - 1]);
            }
            g_ptr_array_add(((NodeLayout *)g_hash_table_lookup(by_host, rank->host))->ranks, rank);
        }
    }
    g_ptr_array_foreach(nodes, find_sharing, NULL);
    return nodes;
}

gboolean layout_is_oversubscribed(const NodeLayout *node)
{
    return node->slots && node->ranks->len > node->slots;
}
