#include "tui/cli/stack_variables.h"

#include "rmgr/base/text.h"
#include "tui/cli/output.h"

enum {
    PATIENCE = 6, /* timeouts: a node reads each rank several times, and may have much debug information */
};

/* The ranks whose stacks are shown. */
static GPtrArray *choose_ranks(const Step *step, const RankSet *only)
{
    GPtrArray *ranks = g_ptr_array_new();
    for (guint number = 0; number < step->ranks->len; number++) {
        Rank *rank = step_rank(step, number);
        if (rank_state(rank) != RANK_UNKNOWN && rank->look.stack && (!only || rankset_contains(only, number)))
            g_ptr_array_add(ranks, rank);
    }
    return ranks;
}

static gboolean all_came(gpointer data)
{
    GPtrArray *awaited = data;
    for (; awaited->len > 0; g_ptr_array_set_size(awaited, (gint)awaited->len - 1)) {
        const Rank *rank = awaited->pdata[awaited->len - 1];
        if (!rank->variables && rank->host->contact == CONTACT_LIVE && !rank_state_ended(rank->look.state))
            return FALSE;
    }
    return TRUE;
}

void stack_fetch_variables(const Session *session, const Step *step, const RankSet *only,
                           gboolean all_threads)
{
    g_autoptr(GPtrArray) ranks = choose_ranks(step, only);
    monitor_fetch_variables(session->monitor, ranks, all_threads);
    session_wait(all_came, ranks, PATIENCE * monitor_settings(session->monitor)->timeout);
}

gboolean stack_note_variables(const Step *step, const RankSet *only)
{
    g_autoptr(GPtrArray) ranks = choose_ranks(step, only);
    g_autoptr(GPtrArray) notes = g_ptr_array_new();
    g_autoptr(GHashTable) by_note = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)rankset_free);
    gboolean whole = TRUE;
    for (guint i = 0; i < ranks->len; i++) {
        const Rank *rank = ranks->pdata[i];
        const GArray *threads = rank->variables ? rank->variables->threads : NULL;
        const char *note = threads ? rank->variables->note : "no variables came in time; raise --timeout";
        whole &= threads && threads->len > 0 && g_array_index(threads, Thread, 0).stack;
        if (!note || note == rank->look.obstacle)
            continue;
        if (!g_hash_table_contains(by_note, note)) {
            g_hash_table_insert(by_note, (gpointer)note, rankset_new());
            g_ptr_array_add(notes, (gpointer)note);
        }
        rankset_add(g_hash_table_lookup(by_note, note), rank->number);
    }
    for (guint i = 0; i < notes->len; i++) {
        const RankSet *set = g_hash_table_lookup(by_note, notes->pdata[i]);
        g_autofree char *names = rankset_format_brief(set, RANKSET_BRIEF);
        output_note("rank%s %s: %s", text_plural(rankset_count(set)), names, (const char *)notes->pdata[i]);
    }
    return whole;
}
