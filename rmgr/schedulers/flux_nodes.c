#include "rmgr/base/hostlist.h"
#include "rmgr/base/rankset.h"
#include "rmgr/schedulers/flux.h"

const CommandRequest flux_nodes_request = {
    .argv = WORDS("flux", "resource", "list", "-n", "-o", "{state} {ranks} {nodelist} {rlist}")};

/* A row is "STATE RANKS NODELIST RLIST", as in "free 0-2 n[1-3] rank[0-1]/core[0-3] rank2/core0,gpu0". */
enum {
    CELL_STATE,
    CELL_RANKS,
    CELL_NODES,
    CELL_CORES
};

static RankSet *parse_set_after(const char *text, const char *lead)
{
    const char *found = strstr(text, lead);
    if (!found)
        return NULL;
    const char *start = found + strlen(lead);
    g_autofree char *set = g_strndup(start, *start == '[' ? strcspn(start, "]") + 1 : strcspn(start, "/,"));
    return rankset_parse(set, NULL);
}

/* Broker rank -> its number of cores. It stops at `most` brokers. */
static GHashTable *count_cores(GStrv groups, guint most)
{
    GHashTable *counts = g_hash_table_new(NULL, NULL);
    for (GStrv group = groups; *group; group++) {
        g_autoptr(RankSet) ranks = parse_set_after(*group, "rank");
        g_autoptr(RankSet) cores = parse_set_after(*group, "/core");
        guint count = 0;
        const RankRange *ranges = ranks && cores ? rankset_ranges(ranks, &count) : NULL;
        for (guint i = 0; i < count; i++)
            for (guint rank = ranges[i].first; rank <= ranges[i].last && most; rank++, most--)
                g_hash_table_insert(counts, GUINT_TO_POINTER(rank), GUINT_TO_POINTER(rankset_count(cores)));
    }
    return counts;
}

/* A node that is partly used has a share in two rows. */
static void add_share(GArray *nodes, GHashTable *places, const char *name, const char *state, guint cores)
{
    if (!g_hash_table_contains(places, name)) {
        const NodeInfo node = {.name = g_strdup(name), .state = NODE_UP};
        g_hash_table_insert(places, node.name, GUINT_TO_POINTER(nodes->len));
        g_array_append_val(nodes, node);
    }
    NodeInfo *node = &g_array_index(nodes, NodeInfo, GPOINTER_TO_UINT(g_hash_table_lookup(places, name)));
    const gboolean down = g_str_equal(state, "down"); /* that row holds all of the node's cores */
    if (node->state != NODE_DOWN) {
        g_free(node->native_state);
        node->native_state = g_strdup(state);
        node->slots = down ? cores : node->slots + cores;
        node->state = down ? NODE_DOWN : NODE_UP;
    }
    node->slots_in_use += g_str_equal(state, "allocated") ? cores : 0;
}

static void add_node_row(GArray *nodes, GHashTable *places, GStrv cells)
{
    g_autoptr(RankSet) ranks = rankset_parse(cells[CELL_RANKS], NULL);
    g_autoptr(GPtrArray) hosts = hostlist_expand(cells[CELL_NODES], NULL);
    if (!ranks || !hosts)
        return;
    g_autoptr(GHashTable) cores = count_cores(cells + CELL_CORES, hosts->len);
    guint count = 0;
    guint next = 0;
    const RankRange *ranges = rankset_ranges(ranks, &count);
    for (guint i = 0; i < count; i++)
        for (guint rank = ranges[i].first; rank <= ranges[i].last && next < hosts->len; rank++)
            add_share(nodes, places, hosts->pdata[next++], cells[CELL_STATE],
                      GPOINTER_TO_UINT(g_hash_table_lookup(cores, GUINT_TO_POINTER(rank))));
}

void flux_read_nodes(GArray *nodes, char *table)
{
    g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
    for (const char *line; (line = next_line(&table));) {
        g_auto(GStrv) cells = split_words(line, " ");
        if (g_strv_length(cells) >= CELL_CORES)
            add_node_row(nodes, places, cells);
    }
}
