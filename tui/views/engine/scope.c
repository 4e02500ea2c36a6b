#include "tui/views/engine/scope.h"

#include "rmgr/base/text.h"

enum {
    RANGES_SHOWN = 4,
};

char *ranks_phrase(const RankSet *ranks)
{
    g_autofree char *numbers = rankset_format_brief(ranks, RANGES_SHOWN);
    return g_strdup_printf("rank%s %s", text_plural(rankset_count(ranks)), numbers);
}

Scope scope_of_job(Job *job)
{
    return (Scope){.universe = job->universe, .job = job};
}

void scope_set_step(Scope *scope, const Step *step)
{
    /* A job's only step stays unnamed, so that its views go on to the next when it ends. */
    g_autoptr(GPtrArray) current = job_current_steps(step->job);
    const gboolean alone = current->len == 1 && current->pdata[0] == step;
    scope->step = alone && !scope->only ? NULL : g_intern_string(step->id);
}

void scope_set_rank(Scope *scope, Rank *rank)
{
    scope->rank = rank;
    if (rank)
        scope_set_step(scope, rank->step);
}

GPtrArray *scope_steps(const Scope *scope)
{
    if (scope->job && !scope->step)
        return job_current_steps(scope->job);
    GPtrArray *steps = g_ptr_array_new();
    for (guint i = scope->job ? scope->job->steps->len : 0; i-- > 0 && steps->len == 0;) {
        Step *step = scope->job->steps->pdata[i];
        if (step->ranks->len && strcmp(step->id, scope->step) == 0)
            g_ptr_array_add(steps, step);
    }
    return steps;
}

Step *scope_step(const Scope *scope)
{
    Step *worst = scope->job && !scope->step ? job_worst_step(scope->job) : NULL;
    g_autoptr(GPtrArray) steps = scope_steps(scope);
    return worst || steps->len == 0 ? worst : steps->pdata[0];
}

void scope_cycle_step(Scope *scope, int direction)
{
    g_autoptr(GPtrArray) current = job_current_steps(scope->job);
    guint index = 0;
    g_ptr_array_find(current, scope_step(scope), &index);
    if (current->len)
        scope_set_step(scope, current->pdata[(index + current->len + (guint)direction) % current->len]);
}

static Rank *first_seen(const Step *step, const RankSet *only)
{
    for (guint number = only ? rankset_first(only) : 0; number < step->ranks->len; number++)
        if (step_rank(step, number) && (!only || rankset_contains(only, number)))
            return step_rank(step, number);
    return NULL;
}

Rank *scope_rank(const Scope *scope)
{
    const Step *step = scope->rank ? NULL : scope_step(scope);
    if (!step)
        return scope->rank;
    Rank *rank = first_seen(step, scope->only ? scope->only : step_suspects(step));
    return rank ? rank : first_seen(step, NULL);
}

Rank *rank_neighbour(Rank *rank, int direction)
{
    const guint count = rank->step->ranks->len;
    for (guint distance = 1; distance < count; distance++) {
        Rank *other =
            step_rank(rank->step, (rank->number + (direction > 0 ? distance : count - distance)) % count);
        if (other)
            return other;
    }
    return rank;
}

void step_collect(const Step *step, const RankSet *only, GPtrArray *ranks)
{
    const RankRange all = {0, G_MAXUINT};
    guint count = 1;
    const RankRange *ranges = only ? rankset_ranges(only, &count) : &all;
    guint kept = ranks->len;
    /* Room is made first, since a million calls to g_ptr_array_add would be felt. */
    g_ptr_array_set_size(
        ranks, (gint)(kept + (only ? MIN(rankset_count(only), step->ranks->len) : step->ranks->len)));
    for (guint i = 0; i < count; i++)
        for (guint number = ranges[i].first; number <= ranges[i].last && number < step->ranks->len; number++)
            if (step->ranks->pdata[number])
                ranks->pdata[kept++] = step->ranks->pdata[number];
    g_ptr_array_set_size(ranks, (gint)kept);
    for (guint i = 0; i < step->duplicates->len; i++) {
        Rank *rank = step->duplicates->pdata[i];
        if (!only || rankset_contains(only, rank->number))
            g_ptr_array_add(ranks, rank);
    }
}

const RankSet *step_suspects(const Step *step)
{
    const Verdict *verdict = step->verdict;
    return verdict && verdict->kind >= VERDICT_SLOW && rankset_count(verdict->suspects) ? verdict->suspects
                                                                                        : NULL;
}

gboolean rank_is_suspect(const Rank *rank)
{
    const RankSet *suspects = step_suspects(rank->step);
    return suspects && rankset_contains(suspects, rank->number);
}

guint step_seen(const Step *step)
{
    guint seen = step->duplicates->len;
    for (RankState state = 0; state < RANK_STATE_COUNT; state++)
        seen += step->counts[state];
    return seen;
}
