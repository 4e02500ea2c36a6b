/* Tarjan's search, with a stack of its own, since a chain of waits can be as long as the job. */
#include "backend/judge/wait_search.h"

enum {
    HAS_CYCLE = 1 << 0,
    IS_AWAITED = 1 << 1,
    LEADS_ON = 1 << 2,
    LEADS_TO_HIDDEN = 1 << 3,
};

/* Until a node has its component, `of` holds one of these; OPEN with the earliest visit that it is known to
 * reach. */
static const guint32 UNSEEN = G_MAXUINT32;
static const guint32 OPEN = 1U << 31;

typedef struct {
    guint32 node;
    guint32 edge; /* the next to follow */
    guint32 seen; /* the node's number in the order of visits */
} Visit;

typedef struct {
    WaitSearch *search;
    GArray *path; /* Visit */
    GArray *open; /* guint32: the visited nodes that have no component yet */
    guint32 visits;
    guint32 closed; /* nodes */
} Walk;

static void enter(Walk *walk, guint32 node)
{
    const Visit visit = {node, walk->search->graph->starts[node], ++walk->visits};
    walk->search->of[node] = OPEN | visit.seen;
    g_array_append_val(walk->path, visit);
    g_array_append_val(walk->open, node);
}

static void close_component(Walk *walk, guint32 root)
{
    WaitSearch *search = walk->search;
    guint left = walk->open->len;
    for (guint32 node = UNSEEN; node != root;) {
        node = g_array_index(walk->open, guint32, --left);
        search->of[node] = search->count;
        search->order[walk->closed++] = node;
    }
    g_array_set_size(walk->open, left);
    search->count++;
}

static void walk_from(Walk *walk, guint32 start)
{
    const WaitSearch *search = walk->search;
    for (enter(walk, start); walk->path->len;) {
        Visit *visit = &g_array_index(walk->path, Visit, walk->path->len - 1);
        if (visit->edge == search->graph->starts[visit->node + 1]) {
            if (search->of[visit->node] == (OPEN | visit->seen))
                close_component(walk, visit->node);
            g_array_set_size(walk->path, walk->path->len - 1);
            continue;
        }
        const Edge *edge = &g_array_index(search->graph->edges, Edge, visit->edge);
        const gboolean followed = (search->kinds & 1U << edge->kind) != 0;
        if (followed && search->of[edge->to] == UNSEEN) {
            enter(walk, edge->to); /* the edge is taken again on the way back */
            continue;
        }
        if (followed && search->of[edge->to] & OPEN)
            search->of[visit->node] = MIN(search->of[visit->node], search->of[edge->to]);
        visit->edge++;
    }
}

static void mark_components(const WaitSearch *search)
{
    for (guint node = 0; node < search->graph->nodes; node++) {
        EDGES_FOREACH (edge, search->graph, node) {
            if (!(search->kinds & 1U << edge->kind))
                continue;
            search->flags[search->of[edge->to]] |= IS_AWAITED;
            search->flags[search->of[node]] |= search->of[edge->to] == search->of[node]    ? HAS_CYCLE
                                               : wait_graph_hides(search->graph, edge->to) ? LEADS_TO_HIDDEN
                                                                                           : LEADS_ON;
        }
    }
}

WaitSearch *wait_search_new(const WaitGraph *graph, guint kinds)
{
    WaitSearch *search = g_new0(WaitSearch, 1);
    *search = (WaitSearch){graph, kinds, g_new0(guint32, graph->nodes + 1), g_new0(guint32, graph->nodes + 1),
                           g_new0(guint8, graph->nodes + 1)};
    memset(search->of, 0xff, graph->nodes * sizeof *search->of); /* UNSEEN */
    g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(Visit));
    g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(guint32));
    Walk walk = {search, path, open};
    for (guint32 node = 0; node < graph->nodes; node++)
        if (search->of[node] == UNSEEN)
            walk_from(&walk, node);
    mark_components(search);
    return search;
}

void wait_search_free(WaitSearch *search)
{
    if (!search)
        return;
    g_free(search->of);
    g_free(search->order);
    g_free(search->flags);
    g_free(search);
}

gboolean wait_search_in_deadlock(const WaitSearch *search, guint node)
{
    return (search->flags[search->of[node]] & (HAS_CYCLE | LEADS_ON)) == HAS_CYCLE;
}

gboolean wait_search_in_doubt(const WaitSearch *search, guint node)
{
    return (search->flags[search->of[node]] & LEADS_TO_HIDDEN) != 0;
}

gboolean wait_search_ends_at(const WaitSearch *search, guint rank)
{
    return (search->flags[search->of[rank]] & (IS_AWAITED | LEADS_ON)) == IS_AWAITED;
}

guint wait_search_count_waiters(const WaitSearch *search, const RankSet *ranks)
{
    const WaitGraph *graph = search->graph;
    g_autofree guint8 *reaches = g_new0(guint8, search->count + 1);
    for (guint i = 0; i < graph->nodes; i++) {
        const guint node = search->order[i];
        guint8 *own = &reaches[search->of[node]];
        *own |= node < graph->step->size && rankset_contains(ranks, node);
        EDGES_FOREACH (edge, graph, node)
            *own |= search->kinds & 1U << edge->kind && reaches[search->of[edge->to]];
    }
    guint count = 0;
    for (guint rank = 0; rank < graph->step->size; rank++)
        count += reaches[search->of[rank]] && !rankset_contains(ranks, rank);
    return count;
}
