#include "tui/views/parts/census.h"

#include "tui/views/engine/scope.h"

enum {
    LETTERS = 26,
    LAST_GROUP = 0x7f, /* stands for all later ones too */
    SUSPECT = 0x80,
};

static void census_clear(Census *census)
{
    g_clear_pointer(&census->classes, g_ptr_array_unref);
    g_clear_pointer(&census->missing, g_ptr_array_unref);
    g_clear_pointer(&census->groups, g_array_unref);
    g_clear_pointer(&census->suspects, rankset_free);
    g_clear_pointer(&census->oddities, g_free);
}

static void census_free(gpointer census)
{
    census_clear(census);
    g_free(census);
}

static gint larger_first(gconstpointer a, gconstpointer b)
{
    return (gint)rankset_count(((const Group *)b)->ranks) - (gint)rankset_count(((const Group *)a)->ranks);
}

static void make_groups(Census *census, const Step *step)
{
    census->groups = g_array_new(FALSE, FALSE, sizeof(Group));
    for (guint i = 0; i < census->classes->len; i++) {
        const Class *class = census->classes->pdata[i];
        const Group group = {(char)(i < LETTERS ? 'a' + i : '*'), STYLE_SERIES + i % SERIES_LENGTH,
                             class->ranks, class->stack};
        g_array_append_val(census->groups, group);
    }
    for (guint i = 0; i < census->missing->len; i++) {
        const Missing *missing = census->missing->pdata[i];
        const gboolean ended = rank_state_ended(rank_state(step_rank(step, rankset_first(missing->ranks))));
        const Group group = {ended ? '-' : '?', ended ? TONE_FAINT : TONE_WARNING, missing->ranks, NULL,
                             missing->reason};
        g_array_append_val(census->groups, group);
    }
    g_array_sort(census->groups, larger_first);
}

static void add_oddity(Census *census, const RankSet *ranks, Oddity oddity)
{
    guint count = 0;
    const RankRange *ranges = rankset_ranges(ranks, &count);
    for (guint i = 0; i < count; i++)
        for (guint number = ranges[i].first; number <= ranges[i].last && number < census->size; number++)
            census->oddities[number] |= oddity;
}

static void take_census(Census *census, const Step *step)
{
    census_clear(census);
    census->classes = classes_of(step, NULL);
    census->missing = classes_missing(step, NULL);
    census->suspects = step_suspects(step) ? rankset_copy(step_suspects(step)) : rankset_new();
    census->size = step->size;
    census->oddities = g_new0(Oddity, census->size);
    census->generation++;
    make_groups(census, step);
    for (guint i = 1; i < census->groups->len; i++)
        add_oddity(census, g_array_index(census->groups, Group, i).ranks, (Oddity)MIN(i, LAST_GROUP));
    add_oddity(census, census->suspects, SUSPECT);
}

const Census *census_of(Dashboard *dashboard, const Step *step)
{
    if (!dashboard->censuses)
        dashboard->censuses = g_hash_table_new_full(NULL, NULL, NULL, census_free);
    Census *census = g_hash_table_lookup(dashboard->censuses, step);
    if (!census) {
        census = g_new0(Census, 1);
        g_hash_table_insert(dashboard->censuses, (gpointer)step, census);
    }
    const RankSet *suspects = step_suspects(step);
    const guint64 blame =
        suspects ? (guint64)rankset_first(suspects) * RANK_LIMIT + rankset_count(suspects) : 0;
    if (pace_due(&census->pace, step->revision + dashboard->model->revision + (blame << 16))) {
        take_census(census, step);
        pace_done(&census->pace);
    }
    return census;
}

static gboolean is_of_another(gpointer step, G_GNUC_UNUSED gpointer census, gpointer job)
{
    return ((const Step *)step)->job != job;
}

void census_forget_others(Dashboard *dashboard, const Job *job)
{
    if (dashboard->censuses)
        g_hash_table_foreach_remove(dashboard->censuses, is_of_another, (gpointer)job);
}

Oddity census_oddest(const Census *census, guint first, guint end)
{
    const guint count = MIN(end, census->size) - MIN(first, MIN(end, census->size));
    const Oddity *oddities = count ? census->oddities + first : NULL;
    /* Most runs of ranks are all alike, which memcmp tells many times faster. */
    if (count == 0 || memcmp(oddities, oddities + 1, count - 1) == 0)
        return count ? *oddities : 0;
    Oddity oddest = 0;
    for (guint i = 0; i < count; i++)
        oddest = MAX(oddest, oddities[i]);
    return oddest;
}

char census_letter(const Census *census, Oddity oddity, Style *style)
{
    const guint index = oddity & LAST_GROUP;
    const Group others = {'*', TONE_PLAIN};
    const Group *group =
        index < MIN(census->groups->len, LAST_GROUP) ? &g_array_index(census->groups, Group, index) : &others;
    *style = oddity & SUSPECT ? STYLE_ALARM : group->style | (index ? STYLE_BOLD : 0);
    return oddity & SUSPECT ? g_ascii_toupper(group->letter) : group->letter;
}

gboolean census_is_odd(const Census *census, guint number)
{
    return census_oddest(census, number, number + 1) >= (rankset_count(census->suspects) ? SUSPECT : 1);
}
