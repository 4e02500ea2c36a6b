#include "backend/monitor/rank_changes.h"

enum {
    /* Each node's report would otherwise make an event of its own. */
    MANY_HOSTS = 64,
    GATHER_SECONDS = 1,
};

typedef struct {
    Step *step;
    RankState from;
    RankState to;
    GArray *ranges; /* RankRange, in no order */
} Change;

struct RankChanges {
    const MonitorContext *context;
    Pollers *pollers;
    GArray *changes;
    double emitted_at;
};

static void change_clear(gpointer change)
{
    g_array_unref(((Change *)change)->ranges);
}

RankChanges *rank_changes_new(const MonitorContext *context, Pollers *pollers)
{
    RankChanges *changes = g_new0(RankChanges, 1);
    changes->context = context;
    changes->pollers = pollers;
    changes->changes = g_array_new(FALSE, FALSE, sizeof(Change));
    g_array_set_clear_func(changes->changes, change_clear);
    return changes;
}

void rank_changes_free(RankChanges *changes)
{
    g_array_unref(changes->changes);
    g_free(changes);
}

void rank_changes_add(RankChanges *changes, const Rank *rank, RankState to)
{
    const RankState from = rank->look.state;
    const RankRange alone = {rank->number, rank->number};
    for (guint i = changes->changes->len; i-- > 0;) {
        const Change *change = &g_array_index(changes->changes, Change, i);
        if (change->step == rank->step && change->from == from && change->to == to) {
            RankRange *last = &g_array_index(change->ranges, RankRange, change->ranges->len - 1);
            if (last->last + 1 == rank->number)
                last->last++;
            else
                g_array_append_val(change->ranges, alone);
            return;
        }
    }
    const Change change = {rank->step, from, to, g_array_new(FALSE, FALSE, sizeof(RankRange))};
    g_array_append_val(change.ranges, alone);
    g_array_append_val(changes->changes, change);
}

static void emit(const RankChanges *changes, const Change *change)
{
    const MonitorContext *context = changes->context;
    g_autoptr(RankSet) set = rankset_new();
    rankset_add_ranges(set, change->ranges);
    g_autofree char *ranks = rankset_format(set);
    const Step *step = change->step;
    /* A script's commands begin and end all the time, which is no news. */
    const gboolean routine =
        step_is_script(step) && change->to != RANK_STOPPED && change->from != RANK_STOPPED;
    if (!routine)
        context_emit(context, &(Event){.kind = EVENT_RANK,
                                       .job = step->job->info.id,
                                       .step = step->id,
                                       .ranks = ranks,
                                       .from = rank_state_name(change->from),
                                       .to = rank_state_name(change->to)});
    if (!rank_state_ended(change->to) || step_live_ranks(step) > 0)
        return;
    context_replan(context);
    if (step->job == context->interest.job)
        pollers_expect_change(changes->pollers, step->job->universe);
}

gboolean rank_changes_waiting(const RankChanges *changes)
{
    return changes->changes->len > 0;
}

void rank_changes_emit(RankChanges *changes, guint hosts)
{
    const double now = model_now(changes->context->model);
    if (!rank_changes_waiting(changes) || (hosts > MANY_HOSTS && now - changes->emitted_at < GATHER_SECONDS))
        return;
    changes->emitted_at = now;
    for (guint i = 0; i < changes->changes->len; i++)
        emit(changes, &g_array_index(changes->changes, Change, i));
    g_array_set_size(changes->changes, 0);
}
