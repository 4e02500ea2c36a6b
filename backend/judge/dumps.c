#include "backend/judge/dumps.h"

#include "backend/judge/blame_groups.h"
#include "backend/judge/mistake.h"
#include "backend/judge/mpi_words.h"

enum {
    LINE_LIMIT = 8,
};

static const Collective *last_of(const Step *step, const GroupCounts *counts, const CountedRanks *counted)
{
    return process_group_collective(group_of_rank(step_rank(step, rankset_first(counted->ranks)), counts),
                                    counted->count);
}

/* The group whose waits end most directly at these ranks; NULL if none waits for any of them. */
static const WaitSet *group_awaiting(const WaitGraph *graph, const RankSet *ranks)
{
    const WaitSet *best = NULL;
    guint fewest = G_MAXUINT;
    for (guint i = 0; i < graph->sets->len; i++) {
        const WaitSet *set = graph->sets->pdata[i];
        g_autoptr(RankSet) others = rankset_without(set->awaited, ranks);
        if (rankset_count(others) < MIN(fewest, rankset_count(set->awaited))) {
            best = set;
            fewest = rankset_count(others);
        }
    }
    return best;
}

static Mistake find_behind(const WaitGraph *graph)
{
    g_autoptr(RankSet) behind = wait_graph_behind(graph);
    const WaitSet *set = group_awaiting(graph, behind);
    if (!set)
        return (Mistake){0};
    const ProcessGroup *ahead =
        group_of_rank(step_rank(graph->step, rankset_first(set->waiting)), set->counts);
    const Collective *next = process_group_collective(ahead, group_counts_lowest(set->counts)->count + 1);
    GString *sentence = g_string_new(NULL);
    group_counts_describe(sentence, set->counts);
    if (next)
        words_collective(g_string_append(sentence, "; the next is "), next);
    return (Mistake){"absent-from-collective", g_steal_pointer(&behind), sentence};
}

/* One that has crashed, or hangs too hard to be asked, writes nothing. */
static Mistake find_missing(const Step *step)
{
    g_autoptr(RankSet) missing = rankset_new();
    for (guint rank = 0; rank < step->size; rank++)
        if (!step_rank(step, rank))
            rankset_add(missing, rank);
    if (!rankset_count(missing))
        return (Mistake){0};
    GString *sentence = g_string_new(NULL);
    words_ranks(sentence, missing);
    g_string_append(sentence, " left no dump that can be read, and none of the others is behind");
    return (Mistake){"missing-rank", g_steal_pointer(&missing), sentence, .guessed = TRUE};
}

static Mistake find_stall(const WaitGraph *graph)
{
    for (guint i = 0; i < graph->groups->groups->len; i++) {
        const GroupCounts *counts = graph->groups->groups->pdata[i];
        const Collective *last = last_of(graph->step, counts, group_counts_lowest(counts));
        if (!last || last->finished)
            continue;
        GString *sentence = g_string_new(NULL);
        group_counts_describe(sentence, counts);
        words_collective(g_string_append(sentence, ", and no rank is behind; "), last);
        g_string_append(sentence, " did not finish, so probably the network or a GPU stalled");
        return (Mistake){"stalled-collective", rankset_new(), sentence, .guessed = TRUE};
    }
    return (Mistake){0};
}

static void add_last_collectives(const WaitGraph *graph, Verdict *verdict)
{
    for (guint i = 0, shown = 0; i < graph->groups->groups->len; i++) {
        const GroupCounts *counts = graph->groups->groups->pdata[i];
        for (guint j = 0; j < counts->counts->len && shown < LINE_LIMIT; j++) {
            const CountedRanks *counted = &g_array_index(counts->counts, CountedRanks, j);
            const Collective *last = last_of(graph->step, counts, counted);
            if (!last || (counts->counts->len == 1 && last->finished))
                continue;
            GString *line = g_string_new(NULL);
            words_ranks(line, counted->ranks);
            words_communicator(g_string_append(line, ": the last on "), &counts->group->communicator);
            words_collective(g_string_append(line, " was "), last);
            g_string_append(line, last->finished ? "" : ", which did not finish");
            g_ptr_array_add(verdict->evidence, g_string_free(line, FALSE));
            shown++;
        }
    }
}

static Verdict *verdict_of(Mistake mistake)
{
    g_autoptr(GString) sentence = mistake.sentence;
    g_autoptr(RankSet) suspects = mistake.suspects;
    if (!mistake.cause)
        return verdict_new(VERDICT_UNKNOWN, "ended",
                           "the dumps show no fault: no rank is behind, and no collective was under way");
    if (mistake.guessed && rankset_count(suspects)) {
        words_ranks(g_string_append(sentence, "; "), suspects);
        g_string_append_printf(sentence, " %s probably to blame",
                               rankset_count(suspects) == 1 ? "is" : "are");
    }
    Verdict *verdict = verdict_new(VERDICT_HUNG, mistake.cause, sentence->str);
    rankset_add_all(verdict->suspects, suspects);
    g_free(verdict->basis);
    verdict->basis = g_strdup(mistake.guessed ? "inferred" : "observed");
    return verdict;
}

Verdict *judge_dumps(const Step *step)
{
    g_autoptr(WaitGraph) graph = wait_graph_new(step);
    g_autoptr(WaitSearch) search = wait_search_new(graph, ALL_EDGES);
    Mistake mistake = mistake_in_groups(graph);
    mistake = mistake.cause ? mistake : find_behind(graph);
    mistake = mistake.cause ? mistake : mistake_in_collectives(search);
    mistake = mistake.cause ? mistake : find_missing(step);
    mistake = mistake.cause ? mistake : find_stall(graph);
    Verdict *verdict = verdict_of(mistake);
    verdict->settled = TRUE;
    groups_add_evidence(graph, verdict);
    if (!mistake.mismatch)
        add_last_collectives(graph, verdict);
    wait_graph_note_absences(graph, verdict);
    return verdict;
}
