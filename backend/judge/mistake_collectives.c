/* Each collective waits for its members that are elsewhere, so the suspects are the fewest such ranks. */
#include "backend/judge/mistake.h"
#include "backend/judge/mpi_words.h"
#include "rmgr/launchers/process.h"

/* An argument that all ranks must give alike. */
typedef struct {
    const char *cause;
    const char *plural;
    const char *calls; /* NULL for all */
    gint64 (*value)(const MpiState *state);
} Argument;

static gint64 root_of(const MpiState *state)
{
    return state->root;
}

static gint64 bytes_of(const MpiState *state)
{
    return state->bytes;
}

static const Argument arguments[] = {
    {"mismatched-roots", "roots", NULL, root_of},
    {"mismatched-sizes", "sizes", "MPI_Bcast MPI_Reduce MPI_Allreduce MPI_Scan MPI_Exscan", bytes_of},
};

/* The ranks (RankSet) that give each value, in the order of their first ranks. */
static GPtrArray *split_by(const WaitGraph *graph, const WaitSet *set, const Argument *argument)
{
    GPtrArray *parts = g_ptr_array_new_with_free_func((GDestroyNotify)rankset_free);
    g_autoptr(GHashTable) by_value = g_hash_table_new(NULL, NULL);
    RANKSET_FOREACH (rank, set->waiting) {
        const gint64 value = argument->value(wait_graph_state(graph, rank));
        if (value < 0)
            continue;
        RankSet *part = g_hash_table_lookup(by_value, GSIZE_TO_POINTER(value));
        if (!part) {
            g_ptr_array_add(parts, part = rankset_new());
            g_hash_table_insert(by_value, GSIZE_TO_POINTER(value), part);
        }
        rankset_add(part, rank);
    }
    return parts;
}

static void append_argument(GString *text, const WaitGraph *graph, const RankSet *ranks,
                            const Argument *argument)
{
    words_ranks_in_call(text, graph, ranks, " is in ", " are in ");
    if (argument->value == bytes_of)
        g_string_append_printf(text, " with %" G_GINT64_FORMAT " bytes",
                               wait_graph_state(graph, rankset_first(ranks))->bytes);
}

/* Ranks may have left such a call already. But where only one is absent and several differ, those may be in
 * different turns of a loop, and held up by it. */
static Mistake compare_argument(const WaitGraph *graph, const WaitSet *set, const Argument *argument)
{
    g_autoptr(GPtrArray) parts = split_by(graph, set, argument);
    if (parts->len < 2)
        return (Mistake){0};
    const gboolean one_differs =
        parts->len == 2 && MIN(rankset_count(parts->pdata[0]), rankset_count(parts->pdata[1])) == 1;
    if (MAX(rankset_count(set->awaited), set->absent) == 1 && !one_differs)
        return (Mistake){0};
    guint largest = 0;
    gboolean tie = FALSE;
    for (guint i = 1; i < parts->len; i++) {
        const int lead = (int)rankset_count(parts->pdata[i]) - (int)rankset_count(parts->pdata[largest]);
        tie = lead == 0 || (tie && lead < 0);
        largest = lead > 0 ? i : largest;
    }
    Mistake mistake = {argument->cause, rankset_new(), g_string_new(NULL),
                       !tie || rankset_count(set->awaited) > 0};
    g_string_printf(mistake.sentence, "the %s differ: ", argument->plural);
    append_argument(mistake.sentence, graph, parts->pdata[largest ? 0 : 1], argument);
    append_argument(g_string_append(mistake.sentence, ", but "), graph, parts->pdata[largest], argument);
    if (!tie)
        g_ptr_array_remove_index_fast(parts, largest);
    rankset_add_sets(mistake.suspects, parts);
    return mistake;
}

/* Ranks in MPI_Finalize are taken to be right only if that blames fewer. */
static guint cost_of(const WaitSet *set)
{
    return 2 * MAX(rankset_count(set->awaited), set->absent) + (set->communicator == NULL);
}

static gboolean is_deadlocked(const WaitSearch *search, const WaitSet *set)
{
    gboolean all = set->call && wait_search_in_deadlock(search, set->node);
    EDGES_FOREACH (edge, search->graph, set->node)
        all = all && wait_graph_collective(search->graph, edge->to);
    return all;
}

/* Whether it is unknown how many ranks have left its call out. */
static gboolean is_open(const WaitSet *set)
{
    return set->unsure || set->by_partner;
}

static void describe_absentees(Mistake *mistake, const WaitGraph *graph, const WaitSet *set, gboolean tie)
{
    const WaitSet *other = wait_graph_collective(graph, rankset_first(set->awaited));
    g_autoptr(RankSet) innocent = rankset_without(other->waiting, set->awaited);
    g_autoptr(RankSet) absent = rankset_without(other->waiting, innocent);
    const gboolean same = other->communicator == set->communicator || !set->communicator;
    if (!other->communicator)
        mistake->cause = "early-finalize";
    else if (same)
        mistake->cause = "mismatched-collectives";
    else if (g_str_equal(other->call, set->call) && !rankset_count(innocent))
        mistake->cause = "wrong-communicator";
    else
        mistake->cause = "absent-from-collective";
    /* Which of two calls is the right one is told only by counting, and a wait hides which call it is for. */
    mistake->guessed |= (tie ? rankset_count(mistake->suspects) > 2 : same) || is_open(set) ||
                        is_open(other) || strstr(set->call, "Wait") || strstr(set->call, "Test");
    words_ranks_in_call(mistake->sentence, graph, absent, " is in ", " are in ");
    if (other->by_partner)
        g_string_append_printf(mistake->sentence, ", waiting for rank %u", rankset_first(other->awaited));
    g_string_append(mistake->sentence, ", while ");
    if (set->communicator)
        words_ranks_in_call(mistake->sentence, graph, set->waiting, " waits in ", " wait in ");
    else
        words_ranks_in_call(mistake->sentence, graph, set->waiting, " has gone on to ", " have gone on to ");
}

static Mistake blame_fewest(const WaitSearch *search, const GPtrArray *sets)
{
    g_autofree guint *least = g_new0(guint, search->count); /* cost, by component */
    for (guint i = 0; i < sets->len; i++) {
        const WaitSet *set = sets->pdata[i];
        guint *cost = &least[search->of[set->node]];
        *cost = *cost ? MIN(*cost, cost_of(set)) : cost_of(set);
    }
    Mistake mistake = {.suspects = rankset_new(), .sentence = g_string_new(NULL)};
    g_autoptr(GPtrArray) absentees = g_ptr_array_new();
    const WaitSet *first = NULL;
    for (guint i = 0; i < sets->len; i++) {
        const WaitSet *set = sets->pdata[i];
        if (cost_of(set) != least[search->of[set->node]])
            continue;
        first = first ? first : set;
        g_ptr_array_add(absentees, set->awaited);
        mistake.guessed |= wait_search_in_doubt(search, set->node);
    }
    rankset_add_sets(mistake.suspects, absentees);
    g_assert(first);
    describe_absentees(&mistake, search->graph, first,
                       rankset_contains(mistake.suspects, rankset_first(first->waiting)));
    return mistake;
}

Mistake mistake_in_collectives(const WaitSearch *search)
{
    const WaitGraph *graph = search->graph;
    g_autoptr(GPtrArray) deadlocked = g_ptr_array_new();
    for (guint i = 0; i < graph->sets->len; i++) {
        const WaitSet *set = graph->sets->pdata[i];
        const gboolean stuck = is_deadlocked(search, set);
        const gboolean leads_on = !stuck && !wait_search_ends_at(search, set->node);
        if (stuck)
            g_ptr_array_add(deadlocked, (gpointer)set);
        for (guint j = 0;
             set->call && set->communicator && !set->counts && !leads_on && j < G_N_ELEMENTS(arguments);
             j++) {
            const Mistake mistake = !arguments[j].calls || word_listed(set->call, arguments[j].calls)
                                        ? compare_argument(graph, set, &arguments[j])
                                        : (Mistake){0};
            if (mistake.cause)
                return mistake;
        }
    }
    return deadlocked->len ? blame_fewest(search, deadlocked) : (Mistake){0};
}
