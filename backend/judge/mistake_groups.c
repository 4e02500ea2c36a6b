/* The members of a group must begin the same collectives in the same order. A flight recorder shows where
 * they part. */
#include "backend/judge/mistake.h"
#include "backend/judge/mpi_words.h"
#include "rmgr/launchers/process.h"

/* In the rest, such as gather and all_to_all, each rank may rightly give another size. */
static const char alike_inputs[] =
    "all_reduce broadcast reduce all_gather _all_gather_base _allgather_base _reduce_scatter_base";

/* The ranks whose collectives of one number agree. */
typedef struct {
    const Collective *collective;
    RankSet *ranks;
} Party;

static void party_clear(gpointer party)
{
    rankset_free(((Party *)party)->ranks);
}

/* Only the number of elements travels, so shapes may differ without harm. */
static char *signature_of(const Collective *collective)
{
    if (!collective->type || !word_listed(collective->operation, alike_inputs))
        return g_strdup(collective->operation);
    return g_strdup_printf("%s %s %" G_GINT64_FORMAT, collective->operation, collective->type,
                           collective->elements);
}

/* `members` has a ProcessGroup or NULL for each of the group's ranks. */
static GArray *split(const RankSet *ranks, const GPtrArray *members, gint64 number)
{
    GArray *parties = g_array_new(FALSE, FALSE, sizeof(Party));
    g_array_set_clear_func(parties, party_clear);
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0, rank = rankset_first(ranks); i < members->len; i++, rank = rankset_next(ranks, rank)) {
        const Collective *own =
            members->pdata[i] ? process_group_collective(members->pdata[i], number) : NULL;
        if (!own)
            continue;
        g_autofree char *signature = signature_of(own);
        RankSet *alike = g_hash_table_lookup(known, signature);
        if (!alike) {
            g_hash_table_insert(known, g_steal_pointer(&signature), alike = rankset_new());
            g_array_append_vals(parties, &(Party){own, alike}, 1);
        }
        rankset_add(alike, rank);
    }
    return parties;
}

static void append_party(GString *text, const Step *step, const GroupCounts *counts, const Party *party)
{
    const Collective *collective = party->collective;
    const Rank *first = step_rank(step, rankset_first(party->ranks));
    words_ranks(text, party->ranks);
    words_collective(g_string_append(text, " began "), collective);
    /* The stack tells the line only while the rank is still in that collective. */
    if (!collective->place && group_of_rank(first, counts)->count == collective->number &&
        look_waits_in_call(&first->look))
        words_place(text, first);
}

static Mistake blame_fewest(const Step *step, const GroupCounts *counts, const GArray *parties)
{
    const Party *first = &g_array_index(parties, Party, 0);
    const Party *largest = first;
    gboolean tie = FALSE;
    for (const Party *party = first + 1; party < first + parties->len; party++) {
        const int lead = (int)rankset_count(party->ranks) - (int)rankset_count(largest->ranks);
        tie = lead == 0 || (tie && lead < 0);
        largest = lead > 0 ? party : largest;
    }
    const Party *odd = largest == first ? first + 1 : first;
    const gboolean same = g_str_equal(odd->collective->operation, largest->collective->operation);
    Mistake mistake = {same ? "mismatched-sizes" : "mismatched-collectives", rankset_new(),
                       g_string_new(NULL), .guessed = !tie, .mismatch = TRUE};
    g_autoptr(GPtrArray) blamed = g_ptr_array_new();
    for (const Party *party = first; party < first + parties->len; party++)
        if (tie || party != largest)
            g_ptr_array_add(blamed, party->ranks);
    rankset_add_sets(mistake.suspects, blamed);
    g_string_printf(mistake.sentence, "collective %" G_GINT64_FORMAT " on ", odd->collective->number);
    words_communicator(mistake.sentence, &counts->group->communicator);
    append_party(g_string_append(mistake.sentence, " differs: "), step, counts, odd);
    append_party(g_string_append(mistake.sentence, ", but "), step, counts, largest);
    return mistake;
}

/* What every member has finished and gone on from cannot be what they wait in. */
static Mistake compare_members(const Step *step, const GroupCounts *counts)
{
    const RankSet *ranks = counts->group->communicator.members;
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    gint64 from = group_counts_lowest(counts)->count;
    for (guint rank = rankset_first(ranks); rank < step->size; rank = rankset_next(ranks, rank)) {
        const ProcessGroup *group = group_of_rank(step_rank(step, rank), counts);
        g_ptr_array_add(members, (gpointer)group);
        for (guint i = 0; group && i < group->recent->len; i++)
            if (!g_array_index(group->recent, Collective, i).finished)
                from = MIN(from, g_array_index(group->recent, Collective, i).number);
    }
    const gint64 last = MIN(group_counts_highest(counts)->count, from + RECENT_COLLECTIVES);
    for (gint64 number = from; number <= last; number++) {
        g_autoptr(GArray) parties = split(ranks, members, number);
        if (parties->len > 1)
            return blame_fewest(step, counts, parties);
    }
    return (Mistake){0};
}

Mistake mistake_in_groups(const WaitGraph *graph)
{
    Mistake mistake = {0};
    for (guint i = 0; graph->groups && i < graph->groups->groups->len && !mistake.cause; i++)
        mistake = compare_members(graph->step, graph->groups->groups->pdata[i]);
    return mistake;
}
