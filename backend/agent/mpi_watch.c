#include "backend/agent/mpi_watch.h"

enum {
    STILL_MICROSECONDS = G_USEC_PER_SEC, /* for which a rank must wait before it is read unasked */
    FRESH_MICROSECONDS = 3 * G_USEC_PER_SEC / 2,
    ROUND_MICROSECONDS = G_USEC_PER_SEC, /* after so much reading, the rest wait for the next report */
    REST_FACTOR = 10,                    /* reading again takes at most one part in so many of the time */
};

void mpi_watch_clear(MpiWatch *watch)
{
    mpi_state_unref(watch->state);
    *watch = (MpiWatch){0};
}

static void read_state(MpiWatch *watch, MpiRound *round, Tracee *tracee, pid_t tid)
{
    const gint64 start = g_get_monotonic_time();
    g_autoptr(MpiState) state = mpi_reader_read(round->reader, tracee, tid);
    watch->read_at = g_get_monotonic_time();
    watch->cost = watch->read_at - start;
    round->spent += watch->cost;
    if (!state) {
        state = mpi_state_new();
        state->obstacle = g_strdup("it has no MPI library that can be asked");
    }
    /* One unlucky look must not take from a rank that has not moved what is known of it. */
    if (watch->state && !watch->state->partial && state->partial && watch->read_for == QUEUES_OF_WAITERS)
        return;
    mpi_state_unref(watch->state);
    watch->state = watch->read_for == QUEUES_OF_ALL ? g_steal_pointer(&state) : mpi_state_brief(state);
}

void mpi_watch_look(MpiWatch *watch, MpiRound *round, Queues wanted, Tracee *tracee, pid_t tid, Look *look)
{
    const gint64 now = g_get_monotonic_time();
    const gboolean moved = (look->moved & SIGNS_OF_PROGRESS) != 0;
    if (moved || !watch->still_since)
        watch->still_since = now;
    const gboolean waits = now - watch->still_since >= STILL_MICROSECONDS && look_waits_in_mpi(look);
    if (wanted == QUEUES_OF_NONE || (wanted == QUEUES_OF_WAITERS && !waits)) {
        g_clear_pointer(&watch->state, mpi_state_unref);
        return;
    }
    const gboolean stale =
        (waits && watch->read_at < watch->still_since) ||
        now - watch->read_at >= MAX(FRESH_MICROSECONDS, REST_FACTOR * watch->cost * round->ranks);
    if ((!watch->state || wanted != watch->read_for || stale) && round->spent < ROUND_MICROSECONDS) {
        watch->read_for = wanted;
        read_state(watch, round, tracee, tid);
    }
    look->mpi = mpi_state_ref(watch->state);
}
