#include "backend/judge/group_table.h"

#include "rmgr/base/text.h"

/* NCCL is asked only where PyTorch's counts have shown no fault. */
static const GroupState *latest_state(const Rank *rank)
{
    const GPtrArray *nccl = rank->step->nccl ? rank->step->nccl->groups : NULL;
    return nccl && rank->number < nccl->len ? nccl->pdata[rank->number] : rank->look.groups;
}

const GroupState *group_state_of(const Rank *rank)
{
    const GroupState *state = rank && rank->look.state != RANK_UNKNOWN ? latest_state(rank) : NULL;
    return state && (state->rank == VALUE_UNKNOWN || (guint)state->rank == rank->number) ? state : NULL;
}

const ProcessGroup *group_of_rank(const Rank *rank, const GroupCounts *counts)
{
    const GroupState *state = group_state_of(rank);
    for (guint i = 0; state && i < state->groups->len; i++)
        if (process_group_is(group_state_at(state, i), counts->group))
            return group_state_at(state, i);
    return NULL;
}

static guint group_hash(gconstpointer data)
{
    const Communicator *communicator = &((const ProcessGroup *)data)->communicator;
    return g_str_hash(communicator->name) * 31 + rankset_first(communicator->members);
}

static void counted_clear(gpointer counted)
{
    rankset_free(((CountedRanks *)counted)->ranks);
}

static void counts_free(gpointer counts)
{
    g_array_unref(((GroupCounts *)counts)->counts);
    g_free(counts);
}

static RankSet *ranks_with(GArray *counts, gint64 count)
{
    guint low = 0;
    for (guint high = counts->len; low < high;) {
        const guint middle = (low + high) / 2;
        if (g_array_index(counts, CountedRanks, middle).count < count)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == counts->len || g_array_index(counts, CountedRanks, low).count != count)
        g_array_insert_vals(counts, low, &(CountedRanks){count, rankset_new()}, 1);
    return g_array_index(counts, CountedRanks, low).ranks;
}

static void add_count(GroupTable *table, const ProcessGroup *group, guint rank)
{
    GroupCounts *counts = g_hash_table_lookup(table->known, group);
    if (!counts) {
        counts = g_new(GroupCounts, 1);
        *counts = (GroupCounts){group, g_array_new(FALSE, FALSE, sizeof(CountedRanks))};
        g_array_set_clear_func(counts->counts, counted_clear);
        g_hash_table_insert(table->known, (gpointer)group, counts);
        g_ptr_array_add(table->groups, counts);
    }
    rankset_add(ranks_with(counts->counts, group->count), rank);
}

GroupTable *group_table_new(const Step *step)
{
    g_autoptr(GroupTable) table = g_new(GroupTable, 1);
    *table = (GroupTable){g_ptr_array_new_with_free_func(counts_free),
                          g_hash_table_new(group_hash, (GEqualFunc)process_group_is)};
    for (guint number = 0; number < MIN(step->size, step->ranks->len); number++) {
        const GroupState *state = group_state_of(step_rank(step, number));
        for (guint i = 0; state && i < state->groups->len; i++)
            if (rankset_contains(group_state_at(state, i)->communicator.members, number))
                add_count(table, group_state_at(state, i), number);
    }
    return table->groups->len ? g_steal_pointer(&table) : NULL;
}

void group_table_free(GroupTable *table)
{
    if (!table)
        return;
    g_hash_table_unref(table->known);
    g_ptr_array_unref(table->groups);
    g_free(table);
}

const CountedRanks *group_counts_lowest(const GroupCounts *counts)
{
    return &g_array_index(counts->counts, CountedRanks, 0);
}

const CountedRanks *group_counts_highest(const GroupCounts *counts)
{
    return &g_array_index(counts->counts, CountedRanks, counts->counts->len - 1);
}

void group_counts_describe(GString *text, const GroupCounts *counts)
{
    const CountedRanks *lowest = group_counts_lowest(counts);
    const guint behind = rankset_count(lowest->ranks);
    g_autofree char *ranks = rankset_format_brief(lowest->ranks, RANKSET_BRIEF);
    g_string_append_printf(text, "rank%s %s %s begun %" G_GINT64_FORMAT " collective%s on ",
                           text_plural(behind), ranks, behind == 1 ? "has" : "have", lowest->count,
                           lowest->count == 1 ? "" : "s");
    group_append_name(text, &counts->group->communicator);
    if (counts->counts->len == 1)
        return;
    const gboolean one = counts->counts->len == 2 && rankset_count(lowest[1].ranks) == 1;
    g_string_append_printf(text, ", and the other%s %" G_GINT64_FORMAT, one ? " has begun" : "s",
                           lowest[1].count);
    if (counts->counts->len > 2)
        g_string_append_printf(text, " to %" G_GINT64_FORMAT, group_counts_highest(counts)->count);
}
