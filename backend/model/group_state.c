#include "backend/model/group_state.h"

static void collective_clear(gpointer data)
{
    Collective *collective = data;
    g_free(collective->operation);
    g_free(collective->type);
    g_free(collective->shape);
    g_free(collective->place);
}

static void group_clear(gpointer data)
{
    ProcessGroup *group = data;
    g_free(group->communicator.name);
    rankset_free(group->communicator.members);
    g_array_unref(group->recent);
}

GroupState *group_state_new(void)
{
    GroupState *state = g_rc_box_new(GroupState);
    *state = (GroupState){VALUE_UNKNOWN, g_array_new(FALSE, FALSE, sizeof(ProcessGroup))};
    g_array_set_clear_func(state->groups, group_clear);
    return state;
}

GroupState *group_state_ref(GroupState *state)
{
    return state ? g_rc_box_acquire(state) : NULL;
}

static void state_clear(gpointer state)
{
    g_array_unref(((GroupState *)state)->groups);
}

void group_state_unref(GroupState *state)
{
    if (state)
        g_rc_box_release_full(state, state_clear);
}

ProcessGroup *group_state_add(GroupState *state, const char *name, RankSet *members, gboolean on_device,
                              gint64 count)
{
    const ProcessGroup group = {
        {.name = g_strdup(name), .context = VALUE_UNKNOWN, .members = members, .is_group = TRUE},
        on_device != FALSE,
        count,
        g_array_new(FALSE, FALSE, sizeof(Collective))};
    g_array_set_clear_func(group.recent, collective_clear);
    g_array_append_val(state->groups, group);
    return group_state_at(state, state->groups->len - 1);
}

ProcessGroup *group_state_at(const GroupState *state, guint index)
{
    return &g_array_index(state->groups, ProcessGroup, index);
}

gboolean process_group_is(const ProcessGroup *a, const ProcessGroup *b)
{
    return a->on_device == b->on_device && communicator_equal(&a->communicator, &b->communicator);
}

static gboolean same_collective(const Collective *a, const Collective *b)
{
    return a->number == b->number && a->finished == b->finished && g_str_equal(a->operation, b->operation) &&
           g_strcmp0(a->type, b->type) == 0 && g_strcmp0(a->shape, b->shape) == 0 &&
           g_strcmp0(a->place, b->place) == 0;
}

static gboolean same_group(const ProcessGroup *a, const ProcessGroup *b)
{
    gboolean same = a->count == b->count && a->recent->len == b->recent->len && process_group_is(a, b);
    for (guint i = 0; same && i < a->recent->len; i++)
        same = same_collective(&g_array_index(a->recent, Collective, i),
                               &g_array_index(b->recent, Collective, i));
    return same;
}

gboolean group_state_equal(const GroupState *a, const GroupState *b)
{
    if (a == b || !a || !b)
        return a == b;
    gboolean equal = a->rank == b->rank && a->groups->len == b->groups->len;
    for (guint i = 0; equal && i < a->groups->len; i++)
        equal = same_group(group_state_at(a, i), group_state_at(b, i));
    return equal;
}

guint64 group_state_total(const GroupState *state)
{
    guint64 total = 0;
    for (guint i = 0; state && i < state->groups->len; i++)
        total += (guint64)group_state_at(state, i)->count;
    return total;
}

void process_group_note(ProcessGroup *group, const Collective *collective)
{
    GArray *recent = group->recent;
    while (recent->len && g_array_index(recent, Collective, recent->len - 1).number >= collective->number)
        g_array_remove_index(recent, recent->len - 1);
    if (recent->len == RECENT_COLLECTIVES)
        g_array_remove_index(recent, 0);
    Collective copy = *collective;
    copy.operation = g_strdup(copy.operation);
    copy.type = g_strdup(copy.type);
    copy.shape = g_strdup(copy.shape);
    copy.place = g_strdup(copy.place);
    g_array_append_val(recent, copy);
}

const Collective *process_group_collective(const ProcessGroup *group, gint64 number)
{
    for (guint i = group->recent->len; i-- > 0;)
        if (g_array_index(group->recent, Collective, i).number == number)
            return &g_array_index(group->recent, Collective, i);
    return NULL;
}

void group_append_name(GString *text, const Communicator *group)
{
    if (g_str_equal(group->name, DEFAULT_GROUP))
        g_string_append(text, "the default group");
    else if (g_str_has_prefix(group->name, NCCL_GROUP))
        g_string_append(text, group->name);
    else
        g_string_append_printf(text, "group %s", group->name);
}
