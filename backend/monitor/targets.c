/* Who a signal is for, in words. */
#include "backend/monitor/actions.h"

#include "rmgr/base/text.h"

GArray *targets_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(SignalTarget));
}

void targets_add_rank(GArray *targets, Rank *rank)
{
    const SignalTarget target = {rank, rank->host, {rank->pid, rank->start_time}, DELIVERY_UNCONFIRMED};
    g_array_append_val(targets, target);
}

static void add_live(GArray *targets, const GPtrArray *candidates, const RankSet *ranks)
{
    for (guint i = 0; i < candidates->len; i++) {
        Rank *rank = candidates->pdata[i];
        if (rank && !rank_state_ended(rank->look.state) && (!ranks || rankset_contains(ranks, rank->number)))
            targets_add_rank(targets, rank);
    }
}

void targets_add_step(GArray *targets, const Step *step, const RankSet *ranks)
{
    add_live(targets, step->ranks, ranks);
    add_live(targets, step->duplicates, ranks);
}

gboolean targets_equal(const GArray *first, const GArray *second)
{
    gboolean same = first->len == second->len;
    for (guint i = 0; same && i < first->len; i++) {
        const SignalTarget *a = &g_array_index(first, SignalTarget, i);
        const SignalTarget *b = &g_array_index(second, SignalTarget, i);
        same = a->host == b->host && a->process.pid == b->process.pid &&
               a->process.start_time == b->process.start_time;
    }
    return same;
}

const char *delivery_name(Delivery delivery)
{
    static const char *const names[DELIVERY_COUNT] = {"sent", "gone", "denied", "unconfirmed"};
    return names[delivery];
}

typedef struct {
    const SignalTarget *first;
    RankSet *ranks;
    GString *pids;
} Line;

static void line_free(gpointer data)
{
    Line *line = data;
    rankset_free(line->ranks);
    g_string_free(line->pids, TRUE);
    g_free(line);
}

static char *line_text(const Line *line, gboolean several_steps, gboolean outcome)
{
    static const char *const outcomes[DELIVERY_COUNT] = {
        [DELIVERY_SENT] = ": signal sent",
        [DELIVERY_GONE] = ": gone, so nothing was sent",
        [DELIVERY_DENIED] = ": denied; it is another user's process",
        [DELIVERY_UNCONFIRMED] = ": unconfirmed; the node did not answer",
    };
    g_autofree char *ranks = rankset_format(line->ranks);
    g_autofree char *step =
        several_steps ? g_strdup_printf("step %s ", line->first->rank->step->id) : g_strdup("");
    g_autofree char *raw = g_strdup_printf("%s: %srank%s %s (pid%s %s)%s", line->first->host->name, step,
                                           text_plural(rankset_count(line->ranks)), ranks,
                                           strchr(line->pids->str, ',') ? "s" : "", line->pids->str,
                                           outcome ? outcomes[line->first->delivery] : "");
    return text_printable(raw);
}

GPtrArray *targets_describe(const GArray *targets, gboolean outcomes)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(line_free);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    gboolean several_steps = FALSE;
    for (guint i = 0; i < targets->len; i++) {
        const SignalTarget *target = &g_array_index(targets, SignalTarget, i);
        several_steps |= target->rank->step != g_array_index(targets, SignalTarget, 0).rank->step;
        g_autofree char *key = g_strdup_printf("%p %p %u", (void *)target->rank->step, (void *)target->host,
                                               outcomes ? target->delivery : 0);
        Line *line = g_hash_table_lookup(by_key, key);
        if (!line) {
            line = g_memdup2(&(Line){target, rankset_new(), g_string_new(NULL)}, sizeof *line);
            g_hash_table_insert(by_key, g_steal_pointer(&key), line);
            g_ptr_array_add(lines, line);
        }
        rankset_add(line->ranks, target->rank->number);
        g_string_append_printf(line->pids, "%s%d", line->pids->len ? ", " : "", target->process.pid);
    }
    GPtrArray *texts = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < lines->len; i++)
        g_ptr_array_add(texts, line_text(lines->pdata[i], several_steps, outcomes));
    return texts;
}
