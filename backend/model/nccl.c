#include "backend/model/nccl.h"

static void count_clear(gpointer count)
{
    rankset_free(((NcclCount *)count)->ranks);
}

static void counter_free(gpointer data)
{
    NcclCounter *counter = data;
    g_free(counter->communicator);
    g_free(counter->operation);
    g_array_unref(counter->counts);
    g_free(counter);
}

NcclAnswer *nccl_answer_new(void)
{
    const NcclAnswer answer = {g_ptr_array_new_with_free_func(counter_free), .silent = rankset_new(),
                               .failed = rankset_new()};
    return g_memdup2(&answer, sizeof answer);
}

void nccl_answer_free(NcclAnswer *answer)
{
    if (!answer)
        return;
    g_ptr_array_unref(answer->counters);
    rankset_free(answer->silent);
    rankset_free(answer->failed);
    g_free(answer->error);
    g_free(answer);
}

NcclCounter *nccl_answer_add_counter(NcclAnswer *answer, const char *communicator, const char *operation)
{
    NcclCounter *counter = g_new(NcclCounter, 1);
    *counter = (NcclCounter){g_strdup(communicator), g_strdup(operation),
                             g_array_new(FALSE, FALSE, sizeof(NcclCount))};
    g_array_set_clear_func(counter->counts, count_clear);
    g_ptr_array_add(answer->counters, counter);
    return counter;
}

NcclCount *nccl_counter_at(NcclCounter *counter, guint64 launched)
{
    GArray *counts = counter->counts;
    guint place = 0;
    while (place < counts->len && g_array_index(counts, NcclCount, place).launched > launched)
        place++;
    if (place == counts->len || g_array_index(counts, NcclCount, place).launched != launched)
        g_array_insert_vals(counts, place, &(NcclCount){launched, 0, rankset_new()}, 1);
    return &g_array_index(counts, NcclCount, place);
}

static gboolean counter_equal(const NcclCounter *a, const NcclCounter *b)
{
    gboolean equal = g_str_equal(a->communicator, b->communicator) &&
                     g_str_equal(a->operation, b->operation) && a->counts->len == b->counts->len;
    for (guint i = 0; equal && i < a->counts->len; i++) {
        const NcclCount *first = &g_array_index(a->counts, NcclCount, i);
        const NcclCount *second = &g_array_index(b->counts, NcclCount, i);
        equal = first->launched == second->launched && first->size == second->size &&
                rankset_equal(first->ranks, second->ranks);
    }
    return equal;
}

static gboolean counts_equal(const NcclAnswer *a, const NcclAnswer *b)
{
    gboolean equal = a->counters->len == b->counters->len;
    for (guint i = 0; equal && i < a->counters->len; i++)
        equal = counter_equal(a->counters->pdata[i], b->counters->pdata[i]);
    return equal;
}

void nccl_status_take(NcclStatus *status, NcclAnswer *answer)
{
    g_autoptr(NcclAnswer) before = status->answer;
    status->answer = answer;
    g_clear_pointer(&status->obstacle, g_free);
    /* A member that falls silent takes its counts with it. */
    if (!before || !rankset_equal(before->silent, answer->silent) || before->strangers != answer->strangers)
        status->state = NCCL_ASKING;
    else
        status->state = counts_equal(before, answer) ? NCCL_AGREED : NCCL_ADVANCED;
}

/* NULL unless it names each of them, once. */
static RankSet *members_of(const NcclCounter *counter)
{
    g_autoptr(RankSet) members = rankset_new();
    guint64 size = 0;
    for (guint i = 0; i < counter->counts->len; i++) {
        rankset_add_all(members, g_array_index(counter->counts, NcclCount, i).ranks);
        size += g_array_index(counter->counts, NcclCount, i).size;
    }
    return rankset_count(members) == size ? g_steal_pointer(&members) : NULL;
}

static void add_group(GPtrArray *states, const NcclCounter *counter, RankSet *members)
{
    g_autofree char *name = g_strdup_printf(NCCL_GROUP "%s (%s)", counter->communicator, counter->operation);
    for (guint i = 0; i < counter->counts->len; i++) {
        const NcclCount *count = &g_array_index(counter->counts, NcclCount, i);
        for (guint rank = rankset_first(count->ranks); rank < states->len;
             rank = rankset_next(count->ranks, rank)) {
            if (!states->pdata[rank])
                states->pdata[rank] = group_state_new();
            group_state_add(states->pdata[rank], name, rankset_share(members), TRUE, (gint64)count->launched);
        }
    }
}

void nccl_status_make_groups(NcclStatus *status, guint step_size)
{
    g_clear_pointer(&status->groups, g_ptr_array_unref);
    if (status->state != NCCL_AGREED || !status->answer || status->answer->counters->len == 0)
        return;
    g_autoptr(GPtrArray) states = g_ptr_array_new_with_free_func((GDestroyNotify)group_state_unref);
    g_ptr_array_set_size(states, (gint)step_size);
    for (guint i = 0; i < status->answer->counters->len; i++) {
        const NcclCounter *counter = status->answer->counters->pdata[i];
        g_autoptr(RankSet) members = members_of(counter);
        if (members)
            add_group(states, counter, members);
        else if (counter->counts->len > 1)
            return;
    }
    status->groups = g_steal_pointer(&states);
}

void nccl_status_fail(NcclStatus *status, const char *obstacle)
{
    g_clear_pointer(&status->answer, nccl_answer_free);
    g_free(status->obstacle);
    status->obstacle = g_strdup(obstacle);
    status->state = NCCL_FAILED;
}

void nccl_status_free(NcclStatus *status)
{
    if (!status)
        return;
    nccl_answer_free(status->answer);
    g_free(status->obstacle);
    g_clear_pointer(&status->groups, g_ptr_array_unref);
    g_free(status);
}
