#include "tui/views/parts/grouping.h"

#include "tui/views/engine/scope.h"

enum {
    LETTERS = 26,
    LAST_GROUP = 0x7f, /* stands for all later ones too */
    SUSPECT = 0x80,
};

static void grouping_clear(Grouping *grouping)
{
    g_clear_pointer(&grouping->classes, g_ptr_array_unref);
    g_clear_pointer(&grouping->missing, g_ptr_array_unref);
    g_clear_pointer(&grouping->groups, g_array_unref);
    g_clear_pointer(&grouping->suspects, rankset_free);
    g_clear_pointer(&grouping->oddities, g_free);
}

static void grouping_free(gpointer grouping)
{
    grouping_clear(grouping);
    g_free(grouping);
}

static gint larger_first(gconstpointer a, gconstpointer b)
{
    return (gint)rankset_count(((const Group *)b)->ranks) - (gint)rankset_count(((const Group *)a)->ranks);
}

static void make_groups(Grouping *grouping, const Step *step)
{
    grouping->groups = g_array_new(FALSE, FALSE, sizeof(Group));
    for (guint i = 0; i < grouping->classes->len; i++) {
        const Class *class = grouping->classes->pdata[i];
        const Group group = {(char)(i < LETTERS ? 'a' + i : '*'), STYLE_SERIES + i % SERIES_LENGTH,
                             class->ranks, class->stack};
        g_array_append_val(grouping->groups, group);
    }
    for (guint i = 0; i < grouping->missing->len; i++) {
        const Missing *missing = grouping->missing->pdata[i];
        const gboolean ended = rank_state_ended(rank_state(step_rank(step, rankset_first(missing->ranks))));
        const Group group = {ended ? '-' : '?', ended ? TONE_FAINT : TONE_WARNING, missing->ranks, NULL,
                             missing->reason};
        g_array_append_val(grouping->groups, group);
    }
    g_array_sort(grouping->groups, larger_first);
}

static void add_oddity(Grouping *grouping, const RankSet *ranks, Oddity oddity)
{
    guint count = 0;
    const RankRange *ranges = rankset_ranges(ranks, &count);
    for (guint i = 0; i < count; i++)
        for (guint number = ranges[i].first; number <= ranges[i].last && number < grouping->size; number++)
            grouping->oddities[number] |= oddity;
}

static void take_grouping(Grouping *grouping, const Step *step)
{
    grouping_clear(grouping);
    grouping->classes = classes_of(step, NULL);
    grouping->missing = classes_missing(step, NULL);
    grouping->suspects = step_suspects(step) ? rankset_copy(step_suspects(step)) : rankset_new();
    grouping->size = step->size;
    grouping->oddities = g_new0(Oddity, grouping->size);
    grouping->generation++;
    make_groups(grouping, step);
    for (guint i = 1; i < grouping->groups->len; i++)
        add_oddity(grouping, g_array_index(grouping->groups, Group, i).ranks, (Oddity)MIN(i, LAST_GROUP));
    add_oddity(grouping, grouping->suspects, SUSPECT);
}

const Grouping *grouping_of(Dashboard *dashboard, const Step *step)
{
    if (!dashboard->groupings)
        dashboard->groupings = g_hash_table_new_full(NULL, NULL, NULL, grouping_free);
    Grouping *grouping = g_hash_table_lookup(dashboard->groupings, step);
    if (!grouping) {
        grouping = g_new0(Grouping, 1);
        g_hash_table_insert(dashboard->groupings, (gpointer)step, grouping);
    }
    const RankSet *suspects = step_suspects(step);
    const guint64 blame =
        suspects ? (guint64)rankset_first(suspects) * RANK_LIMIT + rankset_count(suspects) : 0;
    if (pace_due(&grouping->pace, step->revision + dashboard->model->revision + (blame << 16))) {
        take_grouping(grouping, step);
        pace_done(&grouping->pace);
    }
    return grouping;
}

static gboolean is_of_another(gpointer step, G_GNUC_UNUSED gpointer grouping, gpointer job)
{
    return ((const Step *)step)->job != job;
}

void grouping_forget_others(Dashboard *dashboard, const Job *job)
{
    if (dashboard->groupings)
        g_hash_table_foreach_remove(dashboard->groupings, is_of_another, (gpointer)job);
}

Oddity grouping_oddest(const Grouping *grouping, guint first, guint end)
{
    const guint count = MIN(end, grouping->size) - MIN(first, MIN(end, grouping->size));
    const Oddity *oddities = count ? grouping->oddities + first : NULL;
    /* Most runs of ranks are all alike, which memcmp tells many times faster. */
    if (count == 0 || memcmp(oddities, oddities + 1, count - 1) == 0)
        return count ? *oddities : 0;
    Oddity oddest = 0;
    for (guint i = 0; i < count; i++)
        oddest = MAX(oddest, oddities[i]);
    return oddest;
}

char grouping_letter(const Grouping *grouping, Oddity oddity, Style *style)
{
    const guint index = oddity & LAST_GROUP;
    const Group others = {'*', TONE_PLAIN};
    const Group *group = index < MIN(grouping->groups->len, LAST_GROUP)
                             ? &g_array_index(grouping->groups, Group, index)
                             : &others;
    *style = oddity & SUSPECT ? STYLE_ALARM : group->style | (index ? STYLE_BOLD : 0);
    return oddity & SUSPECT ? g_ascii_toupper(group->letter) : group->letter;
}

gboolean grouping_is_odd(const Grouping *grouping, guint number)
{
    return grouping_oddest(grouping, number, number + 1) >= (rankset_count(grouping->suspects) ? SUSPECT : 1);
}
