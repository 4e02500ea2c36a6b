#include "backend/judge/exceptions.h"

#include "rmgr/base/text.h"

enum {
    LINE_LIMIT = 8,
};

static const char *exception_of(const Rank *rank)
{
    const gboolean current = rank_state(rank) != RANK_UNKNOWN && !rank_state_ended(rank_state(rank));
    return current && rank->look.stack ? rank->look.stack->exception : NULL;
}

/* Appends a sentence for each exception that those ranks have which are, or are not, suspects. */
static void describe(const Step *step, const RankSet *suspects, gboolean of_suspects, GPtrArray *lines)
{
    g_autoptr(GPtrArray) exceptions = g_ptr_array_new();
    g_autoptr(GHashTable) holders =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)rankset_free);
    for (guint number = 0; number < step->ranks->len; number++) {
        gpointer exception = (gpointer)exception_of(step_rank(step, number));
        if (!exception || rankset_contains(suspects, number) != of_suspects)
            continue;
        if (!g_hash_table_contains(holders, exception)) {
            g_hash_table_insert(holders, exception, rankset_new());
            g_ptr_array_add(exceptions, exception);
        }
        rankset_add(g_hash_table_lookup(holders, exception), number);
    }
    for (guint i = 0; i < MIN(exceptions->len, LINE_LIMIT); i++) {
        const RankSet *ranks = g_hash_table_lookup(holders, exceptions->pdata[i]);
        g_autofree char *names = rankset_format_brief(ranks, RANKSET_BRIEF);
        const guint count = rankset_count(ranks);
        g_ptr_array_add(lines,
                        g_strdup_printf("rank%s %s %s handling %s", text_plural(count), names,
                                        count == 1 ? "is" : "are", (const char *)exceptions->pdata[i]));
    }
}

void exceptions_add_to_verdict(const Step *step, Verdict *verdict)
{
    const guint first = verdict->evidence->len;
    describe(step, verdict->suspects, TRUE, verdict->evidence);
    const gboolean of_suspect = verdict->evidence->len > first;
    describe(step, verdict->suspects, FALSE, verdict->evidence);
    if (of_suspect || (verdict->kind == VERDICT_HUNG && verdict->evidence->len > first)) {
        g_autofree char *summary = verdict->summary;
        verdict->summary = g_strconcat(summary, "; ", verdict->evidence->pdata[first], NULL);
    }
}
