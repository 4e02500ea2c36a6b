#include "backend/judge/blame_groups.h"

#include "backend/judge/mistake.h"
#include "backend/judge/wording.h"

#define LEVEL ", and no rank is behind; {who} wait{where}"

enum {
    LINE_LIMIT = 8,
    CALLS_OF_GROUPS = 1 << CALL_COLLECTIVE | 1 << CALL_WAIT,
};

static const GroupTable *table_of(const Tally *tally)
{
    return tally->graph ? tally->graph->groups : NULL;
}

static gboolean has_mistake(const Tally *tally)
{
    Mistake mistake = mistake_in_groups(tally->graph);
    if (!mistake.cause)
        mistake = mistake_in_collectives(tally->search);
    g_autoptr(GString) sentence = mistake.sentence;
    g_autoptr(RankSet) suspects = mistake.suspects;
    return sentence && suspects;
}

static char *word_counts(const GroupCounts *counts, const char *rest)
{
    g_autoptr(GString) text = g_string_new(NULL);
    group_counts_describe(text, counts);
    g_autofree char *literal = wording_literal(text->str);
    return g_strconcat(literal, rest, NULL);
}

char *groups_word_suspects(const Tally *tally, const RankSet *suspects)
{
    for (guint i = 0; table_of(tally) && i < tally->graph->sets->len; i++) {
        const WaitSet *set = tally->graph->sets->pdata[i];
        if (set->counts && rankset_equal(set->awaited, suspects))
            return word_counts(set->counts, "; {it is|one of them is}{where}{for}");
    }
    return NULL;
}

static RankSet *behind_among(const Tally *tally, guint standings)
{
    g_autoptr(RankSet) behind = wait_graph_behind(tally->graph);
    g_autoptr(RankSet) others = tally_ranks(tally, (Filter){.standings = ~standings});
    return rankset_without(behind, others);
}

static char *word_behind(const Tally *tally, const RankSet *suspects, const char *rest)
{
    g_autofree char *counts = groups_word_suspects(tally, suspects);
    return g_strconcat(counts ? counts : "{who} {is|are} behind in collectives{where}", rest, NULL);
}

gboolean groups_show_hang(const Tally *tally)
{
    g_autoptr(RankSet) behind = table_of(tally) ? behind_among(tally, ~(guint)IN_GPU) : NULL;
    return behind && (rankset_count(behind) || has_mistake(tally));
}

/* It is a guess, since a rank that waits itself may be another's victim. Where most are behind, the few that
 * are ahead have more likely left a collective that the rest are still in. */
Verdict *blame_behind(const Tally *tally)
{
    g_autoptr(RankSet) behind = table_of(tally) ? behind_among(tally, IN_CALLING) : NULL;
    const guint count = behind ? rankset_count(behind) : 0;
    if (!count || (2 * count > tally->step->size && !tally->counts[STANDING_GPU]))
        return NULL;
    g_autofree char *pattern = word_behind(tally, behind, "{guess}");
    return wording_verdict(tally, VERDICT_HUNG, "absent-from-collective", g_steal_pointer(&behind), pattern);
}

/* The group that they most likely wait in, if every rank has counts, waits, and is level with the rest. */
static const GroupCounts *level_group(const Tally *tally)
{
    const GroupTable *table = table_of(tally);
    const guint waiting =
        tally->counts[STANDING_GPU] +
        tally_count_where(tally, (Filter){.standings = IN_CALLING, .calls = CALLS_OF_GROUPS});
    if (!table || waiting < tally->step->size)
        return NULL;
    for (guint rank = 0; rank < tally->step->size; rank++) {
        const Rank *each = step_rank(tally->step, rank);
        if (!group_state_of(each) || look_waits_in_mpi(&each->look))
            return NULL;
    }
    const GroupCounts *busiest = NULL;
    for (guint i = 0; i < table->groups->len; i++) {
        const GroupCounts *counts = table->groups->pdata[i];
        if (counts->counts->len > 1)
            return NULL;
        if (!busiest || counts->group->count > busiest->group->count)
            busiest = counts;
    }
    return busiest;
}

Verdict *blame_level(const Tally *tally)
{
    const GroupCounts *counts = level_group(tally);
    g_autofree char *pattern =
        counts ? word_counts(counts, LEVEL ": the network has stalled, or their tensors differ{guess}")
               : NULL;
    return pattern ? wording_verdict(tally, VERDICT_HUNG, "stalled-collective", NULL, pattern) : NULL;
}

static gboolean uses_devices(const Tally *tally)
{
    const GPtrArray *groups = table_of(tally)->groups;
    for (guint i = 0; i < groups->len; i++)
        if (((const GroupCounts *)groups->pdata[i])->group->on_device)
            return TRUE;
    return tally->counts[STANDING_GPU] > 0;
}

Verdict *judge_device_groups(const Tally *tally)
{
    if (!table_of(tally) || !uses_devices(tally) ||
        tally_count(tally, IN_BLOCKED | IN_LOOPING | IN_PEER | IN_ABSENT) ||
        tally_count_where(tally, (Filter){.marks = MARK_UNANSWERED}) || has_mistake(tally))
        return NULL;
    g_autoptr(RankSet) behind = behind_among(tally, IN_GPU);
    if (rankset_count(behind)) {
        g_autofree char *pattern = word_behind(tally, behind, ", and waits for its GPU");
        return wording_of_long_wait(tally, tally->still_for, "gpu-behind", g_steal_pointer(&behind), pattern);
    }
    const GroupCounts *counts = level_group(tally);
    g_autofree char *pattern =
        counts ? word_counts(counts, LEVEL ", which points at the network or a GPU") : NULL;
    return pattern ? wording_of_long_wait(tally, tally->still_for, "stalled-collective", NULL, pattern)
                   : NULL;
}

void groups_add_evidence(const WaitGraph *graph, Verdict *verdict)
{
    const GPtrArray *groups = graph->groups ? graph->groups->groups : NULL;
    for (guint i = 0, shown = 0; groups && i < groups->len && shown < LINE_LIMIT; i++) {
        const GroupCounts *counts = groups->pdata[i];
        g_autoptr(GString) line = g_string_new(NULL);
        group_counts_describe(line, counts);
        if (counts->counts->len == 1 || g_str_has_prefix(verdict->summary, line->str))
            continue;
        g_ptr_array_add(verdict->evidence, g_strdup(line->str));
        shown++;
    }
}
