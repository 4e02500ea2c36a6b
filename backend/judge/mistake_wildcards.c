/* A receive from any source names no rank that has let it down. So this compares the members that have gone
 * on with those that still exchange messages, and takes the fewer for the odd ones. */
#include "backend/judge/mistake.h"
#include "backend/judge/mpi_words.h"

static const Edge *message_edge(const WaitGraph *graph, guint rank)
{
    EDGES_FOREACH (edge, graph, rank)
        if (edge->kind == EDGE_RECEIVE || edge->kind == EDGE_SEND)
            return edge;
    return NULL;
}

static const Edge *edge_to(const WaitGraph *graph, guint rank, guint node)
{
    const Edge *edge = wait_graph_edges(graph, rank);
    while (edge->to != node)
        edge++;
    return edge;
}

static void describe(GString *text, const WaitGraph *graph, const WaitSet *set, const RankSet *gone_on,
                     const RankSet *staying)
{
    const guint waiter = rankset_first(set->waiting);
    words_edge(text, graph, waiter, edge_to(graph, waiter, set->node));
    if (wait_graph_state(graph, waiter)->queue_read)
        g_string_append(text, ", and no such message has arrived");
    g_autoptr(RankSet) others = rankset_without(staying, set->waiting);
    if (rankset_count(others))
        words_edge(g_string_append(text, "; "), graph, rankset_first(others),
                   message_edge(graph, rankset_first(others)));
    const WaitSet *later = wait_graph_collective(graph, rankset_first(gone_on));
    g_autoptr(RankSet) elsewhere = rankset_without(gone_on, later->waiting);
    g_autoptr(RankSet) there = rankset_without(gone_on, elsewhere);
    words_ranks_in_call(g_string_append(text, "; "), graph, there, " is in ", " are in ");
}

static Mistake compare_members(const WaitGraph *graph, const WaitSet *set)
{
    g_autoptr(RankSet) gone_on = rankset_new();
    g_autoptr(RankSet) staying = rankset_new();
    EDGES_FOREACH (member, graph, set->node) {
        if (wait_graph_collective(graph, member->to))
            rankset_add(gone_on, member->to);
        else if (message_edge(graph, member->to))
            rankset_add(staying, member->to);
        else
            return (Mistake){0};
    }
    if (!rankset_count(gone_on))
        return (Mistake){0};
    const gboolean left_early = rankset_count(gone_on) < rankset_count(staying);
    const Mistake mistake = {left_early ? "missing-send" : "unmatched-message",
                             rankset_copy(left_early ? gone_on : staying), g_string_new(NULL), TRUE};
    describe(mistake.sentence, graph, set, gone_on, staying);
    return mistake;
}

Mistake mistake_in_wildcards(const WaitSearch *search)
{
    Mistake mistake = {0};
    for (guint i = 0; i < search->graph->sets->len && !mistake.cause; i++) {
        const WaitSet *set = search->graph->sets->pdata[i];
        if (!set->call && wait_search_in_deadlock(search, set->node))
            mistake = compare_members(search->graph, set);
    }
    return mistake;
}
