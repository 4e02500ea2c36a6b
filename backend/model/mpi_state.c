#include "backend/model/mpi_state.h"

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
    state->bytes = state->communicator = state->root = VALUE_UNKNOWN;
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
