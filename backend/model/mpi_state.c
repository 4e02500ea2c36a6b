#include "backend/model/mpi_state.h"

#include "rmgr/launchers/process.h"

static void communicator_clear(gpointer data)
{
    Communicator *communicator = data;
    g_free(communicator->name);
    rankset_free(communicator->members);
    rankset_free(communicator->remote);
}

MpiState *mpi_state_new(void)
{
    MpiState *state = g_atomic_rc_box_new0(MpiState);
    state->bytes = state->communicator = state->root = state->partner = VALUE_UNKNOWN;
    state->partial = TRUE;
    state->communicators = g_array_new(FALSE, TRUE, sizeof(Communicator));
    g_array_set_clear_func(state->communicators, communicator_clear);
    state->messages = g_array_new(FALSE, TRUE, sizeof(Envelope));
    return state;
}

MpiState *mpi_state_ref(MpiState *state)
{
    return state ? g_atomic_rc_box_acquire(state) : NULL;
}

static void state_clear(gpointer data)
{
    MpiState *state = data;
    g_free(state->call);
    g_free(state->obstacle);
    g_array_unref(state->communicators);
    g_array_unref(state->messages);
}

void mpi_state_unref(MpiState *state)
{
    if (state)
        g_atomic_rc_box_release_full(state, state_clear);
}

gboolean collective_lets_ranks_leave(const char *call)
{
    return word_listed(call,
                       "MPI_Bcast MPI_Reduce MPI_Gather* MPI_Scatter* MPI_Scan MPI_Exscan MPI_Neighbor* "
                       "MPI_Alltoallv MPI_Alltoallw");
}

const Communicator *mpi_state_communicator(const MpiState *state, gint32 index)
{
    return index < 0 ? NULL : &g_array_index(state->communicators, Communicator, index);
}

gboolean communicator_equal(const Communicator *a, const Communicator *b)
{
    const gboolean known = a->context != VALUE_UNKNOWN && b->context != VALUE_UNKNOWN;
    return (known ? a->context == b->context : g_strcmp0(a->name, b->name) == 0) &&
           rankset_equal(a->members, b->members);
}

static gboolean same_communicator(const Communicator *a, const Communicator *b)
{
    return a->context == b->context && g_strcmp0(a->name, b->name) == 0 &&
           rankset_equal(a->members, b->members) &&
           (a->remote && b->remote ? rankset_equal(a->remote, b->remote) : a->remote == b->remote);
}

static gboolean same_envelope(const Envelope *a, const Envelope *b)
{
    return a->kind == b->kind && a->awaited == b->awaited && a->communicator == b->communicator &&
           a->peer == b->peer && a->tag == b->tag && a->bytes == b->bytes;
}

gboolean mpi_state_equal(const MpiState *a, const MpiState *b)
{
    if (a == b || !a || !b)
        return a == b;
    gboolean equal = a->communicator == b->communicator && a->root == b->root && a->partner == b->partner &&
                     a->bytes == b->bytes && a->any == b->any && a->partial == b->partial &&
                     a->queue_read == b->queue_read && a->communicators->len == b->communicators->len &&
                     a->messages->len == b->messages->len && g_strcmp0(a->call, b->call) == 0 &&
                     g_strcmp0(a->obstacle, b->obstacle) == 0;
    for (guint i = 0; equal && i < a->messages->len; i++)
        equal =
            same_envelope(&g_array_index(a->messages, Envelope, i), &g_array_index(b->messages, Envelope, i));
    for (gint32 i = 0; equal && i < (gint32)a->communicators->len; i++)
        equal = same_communicator(mpi_state_communicator(a, i), mpi_state_communicator(b, i));
    return equal;
}

/* `places` holds, for each of the whole state's communicators, its index in the brief one, plus 1. */
static gint32 keep_communicator(MpiState *brief, const MpiState *state, gint32 *places, gint32 index)
{
    if (index >= 0 && !places[index]) {
        const Communicator *whole = mpi_state_communicator(state, index);
        const Communicator kept = {g_strdup(whole->name), whole->context, rankset_share(whole->members),
                                   rankset_share(whole->remote)};
        places[index] = (gint32)g_array_append_val(brief->communicators, kept)->len;
    }
    return index < 0 ? index : places[index] - 1;
}

MpiState *mpi_state_brief(const MpiState *state)
{
    MpiState *brief = mpi_state_new();
    const MpiState empty = *brief;
    *brief = *state;
    brief->call = g_strdup(state->call);
    brief->obstacle = g_strdup(state->obstacle);
    brief->communicators = empty.communicators;
    brief->messages = g_array_append_vals(empty.messages, state->messages->data, state->messages->len);
    g_autofree gint32 *places = g_new0(gint32, state->communicators->len + 1);
    brief->communicator = keep_communicator(brief, state, places, state->communicator);
    for (guint i = 0; i < brief->messages->len; i++) {
        Envelope *message = &g_array_index(brief->messages, Envelope, i);
        message->communicator = keep_communicator(brief, state, places, message->communicator);
    }
    return brief;
}
