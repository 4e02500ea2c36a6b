#include "backend/inspect/mpi/agreement.h"

static int compare_envelopes(gconstpointer first, gconstpointer second)
{
    const Envelope *a = first;
    const Envelope *b = second;
    if (a->kind != b->kind || a->kind == ENVELOPE_UNEXPECTED)
        return (int)a->kind - (int)b->kind;
    const gint64 differences[] = {b->awaited - a->awaited, a->communicator - b->communicator,
                                  a->peer - b->peer, (gint64)a->tag - b->tag, a->bytes - b->bytes};
    for (guint i = 0; i < G_N_ELEMENTS(differences); i++)
        if (differences[i])
            return differences[i] < 0 ? -1 : 1;
    return 0;
}

void mpi_state_sort(MpiState *state)
{
    g_array_sort(state->messages, compare_envelopes);
}

/* The index in `to` of what is at `index` in `from`, or VALUE_UNKNOWN. */
static gint32 find_communicator(const MpiState *from, gint32 index, const MpiState *to)
{
    const Communicator *wanted = mpi_state_communicator(from, index);
    for (gint32 i = 0; wanted && i < (gint32)to->communicators->len; i++) {
        const Communicator *other = mpi_state_communicator(to, i);
        if (communicator_equal(wanted, other) && g_strcmp0(wanted->name, other->name) == 0)
            return i;
    }
    return VALUE_UNKNOWN;
}

static void add_communicators(MpiState *common, const MpiState *a, const MpiState *b)
{
    for (gint32 i = 0; i < (gint32)a->communicators->len; i++) {
        const Communicator *own = mpi_state_communicator(a, i);
        if (find_communicator(a, i, b) == VALUE_UNKNOWN)
            continue;
        const Communicator copy = {g_strdup(own->name), own->context, rankset_copy(own->members),
                                   own->remote ? rankset_copy(own->remote) : NULL};
        g_array_append_val(common->communicators, copy);
    }
}

/* With the common communicators' indexes, and without the messages on any other. */
static GArray *renumber(const MpiState *state, const MpiState *common)
{
    g_autofree gint32 *indexes = g_new(gint32, state->communicators->len);
    for (guint i = 0; i < state->communicators->len; i++)
        indexes[i] = find_communicator(state, (gint32)i, common);
    GArray *messages = g_array_new(FALSE, FALSE, sizeof(Envelope));
    for (guint i = 0; i < state->messages->len; i++) {
        Envelope message = g_array_index(state->messages, Envelope, i);
        if (message.communicator == VALUE_UNKNOWN ||
            (message.communicator = indexes[message.communicator]) != VALUE_UNKNOWN)
            g_array_append_val(messages, message);
    }
    return messages;
}

static gboolean is_same_message(const Envelope *a, const Envelope *b)
{
    return a->kind == b->kind && a->communicator == b->communicator && a->peer == b->peer &&
           a->tag == b->tag && a->bytes == b->bytes;
}

static void add_messages(MpiState *common, const MpiState *a, const MpiState *b)
{
    g_autoptr(GArray) own = renumber(a, common);
    g_autoptr(GArray) others = renumber(b, common);
    for (guint i = 0; i < own->len; i++) {
        Envelope message = g_array_index(own, Envelope, i);
        guint j = 0;
        while (j < others->len && !is_same_message(&message, &g_array_index(others, Envelope, j)))
            j++;
        if (j == others->len)
            continue;
        message.awaited &= common->call && g_array_index(others, Envelope, j).awaited;
        g_array_remove_index(others, j);
        g_array_append_val(common->messages, message);
    }
}

/* Those that are awaited, or else those that are unexpected. */
static guint count_messages(const MpiState *state, gboolean awaited)
{
    guint count = 0;
    for (guint i = 0; i < state->messages->len; i++) {
        const Envelope *message = &g_array_index(state->messages, Envelope, i);
        count += awaited ? message->awaited : message->kind == ENVELOPE_UNEXPECTED;
    }
    return count;
}

static gboolean kept_all(const MpiState *common, const MpiState *a, const MpiState *b, gboolean awaited)
{
    return count_messages(common, awaited) == MAX(count_messages(a, awaited), count_messages(b, awaited));
}

MpiState *mpi_states_common(const MpiState *a, const MpiState *b)
{
    MpiState *common = mpi_state_new();
    const gboolean same_call = g_strcmp0(a->call, b->call) == 0;
    common->call = same_call ? g_strdup(a->call) : NULL;
    add_communicators(common, a, b);
    add_messages(common, a, b);
    common->queue_read = a->queue_read && b->queue_read && kept_all(common, a, b, FALSE);
    const gint32 communicator = find_communicator(a, a->communicator, common);
    if (!same_call || communicator != find_communicator(b, b->communicator, common))
        return common;
    common->communicator = communicator;
    common->root = a->root == b->root ? a->root : VALUE_UNKNOWN;
    common->partner = a->partner == b->partner ? a->partner : VALUE_UNKNOWN;
    common->bytes = a->bytes == b->bytes ? a->bytes : VALUE_UNKNOWN;
    common->any = a->any || b->any;
    common->partial = a->partial || b->partial || !kept_all(common, a, b, TRUE) ||
                      (communicator == VALUE_UNKNOWN && a->communicator != VALUE_UNKNOWN);
    return common;
}

gboolean mpi_states_agree(const MpiState *a, const MpiState *b)
{
    g_autoptr(MpiState) common = mpi_states_common(a, b);
    return g_strcmp0(a->call, b->call) == 0 && a->root == b->root && a->bytes == b->bytes &&
           common->partial == (a->partial && b->partial) && a->queue_read == b->queue_read &&
           common->communicators->len == MAX(a->communicators->len, b->communicators->len) &&
           common->messages->len == MAX(a->messages->len, b->messages->len) && kept_all(common, a, b, TRUE);
}
