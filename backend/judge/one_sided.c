#include "backend/judge/one_sided.h"

#include "backend/judge/mpi_words.h"
#include "backend/judge/wording.h"

static gboolean waits_on_window(const Group *group)
{
    const char *call = group->standing == STANDING_CALLING ? words_call_of(group->first) : NULL;
    return call && g_str_has_prefix(call, "MPI_Win_") &&
           (group->call != CALL_COLLECTIVE || g_str_equal(call, "MPI_Win_fence"));
}

/* A rank that waits for a lock is a victim however few do. Of a fence, one call too many is as likely as one
 * too few. */
Verdict *blame_one_sided(const Tally *tally)
{
    g_autoptr(RankSet) waiting = rankset_new();
    const Rank *first = NULL;
    gboolean only_fences = TRUE;
    for (guint i = 0; i < tally->groups->len; i++) {
        const Group *group = tally->groups->pdata[i];
        if (!waits_on_window(group))
            continue;
        rankset_add_all(waiting, group->ranks);
        first = first ? first : group->first;
        only_fences &= group->call == CALL_COLLECTIVE;
    }
    if (!first)
        return NULL;
    g_autoptr(RankSet) callers = tally_ranks(tally, (Filter){.standings = IN_CALLING});
    g_autoptr(RankSet) others = rankset_without(callers, waiting);
    if (rankset_count(others) && rankset_count(others) + only_fences <= rankset_count(waiting))
        return wording_verdict(tally, VERDICT_HUNG, "one-sided", g_steal_pointer(&others),
                               "{who} {is|are}{where}{others}{guess}");
    if (only_fences && rankset_count(waiting) < rankset_count(others))
        return wording_verdict(tally, VERDICT_HUNG, "one-sided", g_steal_pointer(&waiting),
                               "{who} {is|are} alone{where}{others}{guess}");
    GString *text = g_string_new(NULL);
    words_ranks(text, waiting);
    g_string_append_printf(text, " wait%s on a window, in %s", rankset_count(waiting) == 1 ? "s" : "",
                           words_call_of(first));
    words_place(text, first);
    Verdict *verdict = wording_verdict(tally, VERDICT_HUNG, "one-sided", NULL, "");
    g_free(verdict->summary);
    verdict->summary = g_string_free(g_string_append(text, "; MPI does not say for which rank"), FALSE);
    return verdict;
}
