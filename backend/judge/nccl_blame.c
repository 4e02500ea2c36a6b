#include "backend/judge/nccl_blame.h"

#include "backend/judge/wording.h"
#include "rmgr/base/text.h"

enum {
    LINES_OF_A_KIND = 8,
    RANGES_SHOWN = 6,
};

/* Ranks that have finished their part leave too, while another goes on with a long kernel. */
static Verdict *blame_silent_members(const Tally *tally, const NcclAnswer *answer)
{
    g_autoptr(RankSet) absent = tally_ranks(tally, (Filter){.standings = IN_ABSENT});
    gboolean gone = answer->strangers && rankset_count(absent);
    for (guint number = 0; number < tally->step->size && !gone; number++)
        gone = rankset_contains(answer->silent, number) && rankset_contains(absent, number);
    if (gone && (tally->step->counts[RANK_ABORTED] || rankset_count(absent) < tally_count(tally, IN_STILL)))
        return wording_verdict(
            tally, VERDICT_HUNG, "missing-rank", g_steal_pointer(&absent),
            tally->step->counts[RANK_TERMINATED]
                ? "{who} {has|have} ended without leaving NCCL's communicators{others}{guess}"
                : "{who} {is|are} gone from NCCL's communicators{others}");
    if (gone || !rankset_count(answer->silent))
        return NULL;
    return wording_of_long_wait(tally, tally->still_for, "network", rankset_copy(answer->silent),
                                "NCCL cannot reach {who}{others}");
}

static Verdict *blame_error(const Tally *tally, const NcclAnswer *answer)
{
    if (!answer->error)
        return NULL;
    g_autofree char *error = wording_literal(answer->error);
    g_autofree char *pattern = g_strdup_printf(
        rankset_count(answer->failed) ? "NCCL has failed in {who} with \"%s\"{others}{guess}"
                                      : "NCCL has failed with \"%s\", and {who} {waits|wait}{where}{guess}",
        error);
    return wording_verdict(tally, VERDICT_HUNG, "nccl-error", rankset_copy(answer->failed), pattern);
}

static const NcclCount *count_at(const NcclCounter *counter, guint place)
{
    return &g_array_index(counter->counts, NcclCount, place);
}

static gboolean has_uneven_counts(const NcclAnswer *answer)
{
    for (guint i = 0; i < answer->counters->len; i++)
        if (((const NcclCounter *)answer->counters->pdata[i])->counts->len > 1)
            return TRUE;
    return FALSE;
}

Verdict *nccl_blame(const Tally *tally, const NcclAnswer *answer)
{
    Verdict *verdict = blame_silent_members(tally, answer);
    return verdict ? verdict : blame_error(tally, answer);
}

Verdict *nccl_judge_equal_counts(const Tally *tally, const NcclAnswer *answer)
{
    if (answer->largest < 2 || has_uneven_counts(answer) || answer->strangers ||
        rankset_count(answer->silent) || tally->counts[STANDING_PEER] || tally->counts[STANDING_ABSENT])
        return NULL;
    return wording_of_long_wait(tally, tally->still_for, "stalled-collective", NULL,
                                "{who} have launched the same NCCL collectives and wait{where}, "
                                "which points at the network or a GPU");
}

static char *describe_counter(const NcclCounter *counter)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s calls launched on NCCL communicator %s:", counter->operation,
                    counter->communicator);
    for (guint place = 0; place < MIN(counter->counts->len, LINES_OF_A_KIND); place++) {
        const NcclCount *count = count_at(counter, place);
        g_autofree char *ranks = rankset_format_brief(count->ranks, RANGES_SHOWN);
        g_string_append_printf(text, "%s %" G_GUINT64_FORMAT " by ", place ? ";" : "", count->launched);
        if (*ranks)
            g_string_append_printf(text, "rank%s %s", text_plural(rankset_count(count->ranks)), ranks);
        else
            g_string_append_printf(text, "%u rank%s", count->size, text_plural(count->size));
    }
    return g_string_free(text, FALSE);
}

/* Where some counts differ, those that do not are left out. */
void nccl_add_counts(const NcclAnswer *answer, GPtrArray *evidence)
{
    const guint least = has_uneven_counts(answer) ? 2 : 1;
    for (guint i = 0, shown = 0; i < answer->counters->len && shown < LINES_OF_A_KIND; i++) {
        const NcclCounter *counter = answer->counters->pdata[i];
        if (counter->counts->len < least)
            continue;
        g_ptr_array_add(evidence, describe_counter(counter));
        shown++;
    }
}
