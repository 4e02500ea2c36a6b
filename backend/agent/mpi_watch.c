#include "backend/agent/mpi_watch.h"

enum {
    STILL_MICROSECONDS = G_USEC_PER_SEC / 2, /* for which a rank must wait before it is read unasked */
    FRESH_MICROSECONDS = 3 * G_USEC_PER_SEC / 2,
    ROUND_MICROSECONDS = G_USEC_PER_SEC, /* after so much reading, the rest wait for the next report */
    REST_FACTOR = 10,                    /* reading again takes at most one part in so many of the time */
    TRIES = 3,                           /* before less than the whole is reported of a waiter */
    WHOLE = 3,
};

void mpi_watch_clear(MpiWatch *watch)
{
    mpi_state_unref(watch->state);
    *watch = (MpiWatch){0};
}

static guint completeness(const MpiState *state)
{
    gboolean peers_known = !state->partial;
    for (guint i = 0; i < state->messages->len; i++) {
        const Envelope *message = &g_array_index(state->messages, Envelope, i);
        peers_known &= !message->awaited || message->peer != VALUE_UNKNOWN;
    }
    return state->partial ? 0 : 1 + peers_known + state->queue_read;
}

static void read_state(MpiWatch *watch, MpiRound *round, Tracee *tracee, pid_t tid)
{
    const gint64 start = g_get_monotonic_time();
    g_autoptr(MpiState) state = mpi_reader_read(round->reader, tracee, tid);
    watch->read_at = g_get_monotonic_time();
    watch->cost = watch->read_at - start;
    round->spent += watch->cost;
    watch->tries = state && watch->read_for == QUEUES_OF_WAITERS ? MIN(watch->tries + 1, TRIES) : TRIES;
    if (!state) {
        state = mpi_state_new();
        state->obstacle = g_strdup("it has no MPI library that can be asked");
    }
    /* One unlucky look must not take from a rank that has not moved what is known of it. */
    if (watch->state && watch->read_for == QUEUES_OF_WAITERS &&
        completeness(state) < completeness(watch->state))
        return;
    mpi_state_unref(watch->state);
    watch->state = watch->read_for == QUEUES_OF_ALL ? g_steal_pointer(&state) : mpi_state_brief(state);
    if (completeness(watch->state) == WHOLE)
        watch->tries = TRIES;
}

void mpi_watch_look(MpiWatch *watch, MpiRound *round, Queues wanted, Tracee *tracee, pid_t tid, Look *look)
{
    const gint64 now = g_get_monotonic_time();
    const gboolean moved = (look->moved & SIGNS_OF_PROGRESS) != 0;
    if (moved || !watch->still_since)
        watch->still_since = now;
    const gboolean waits = now - watch->still_since >= STILL_MICROSECONDS && look_waits_in_mpi(look);
    const gboolean unwanted = wanted == QUEUES_OF_NONE || (wanted == QUEUES_OF_WAITERS && !waits);
    if (unwanted || wanted != watch->read_for) {
        g_clear_pointer(&watch->state, mpi_state_unref);
        watch->tries = 0;
        watch->read_for = wanted;
    }
    if (unwanted)
        return;
    const gboolean stale =
        (waits && watch->read_at < watch->still_since) ||
        now - watch->read_at >= MAX(FRESH_MICROSECONDS, REST_FACTOR * watch->cost * round->ranks);
    if ((watch->tries < TRIES || stale) && round->spent < ROUND_MICROSECONDS)
        read_state(watch, round, tracee, tid);
    look->mpi = watch->tries == TRIES ? mpi_state_ref(watch->state) : NULL;
}
