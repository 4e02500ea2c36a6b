#include "backend/agent/life/drift.h"

enum {
    COPY_LIMIT = 6,
    REFERENCE_LIMIT =
        3, /* MPI counts the references to a communicator that it polls, among the program's globals */
    FASTEST_TURN = 3, /* nanoseconds */
    SLOWEST_TURN = 50000,
};

gint64 drift_between(const GByteArray *before, const GByteArray *after)
{
    if (before->len != after->len)
        return DRIFT_ANY;
    gint64 first = 0;
    guint copies = 0;
    for (guint at = 0; at + sizeof(guint32) <= after->len; at += sizeof(guint32)) {
        guint32 old;
        guint32 new;
        memcpy(&old, before->data + at, sizeof old);
        memcpy(&new, after->data + at, sizeof new);
        if (old == new || (old && new &&MAX(old, new) <= REFERENCE_LIMIT))
            continue;
        const gint64 step = MIN(new - old, old - new);
        first = first ? first : step;
        if (++copies > COPY_LIMIT || ABS(step - first) > 2 + first / 100)
            return DRIFT_ANY;
    }
    return first;
}

gboolean drift_is_spin(gint64 step, guint64 cpu_nanoseconds)
{
    return step > 0 && (guint64)step >= cpu_nanoseconds / SLOWEST_TURN &&
           (guint64)step <= cpu_nanoseconds / FASTEST_TURN;
}

gboolean recent_add(Recent *recent, guint64 value)
{
    for (guint i = 0; i < MIN(recent->count, RECENT_LIMIT); i++)
        if (recent->values[i] == value)
            return FALSE;
    recent->values[recent->count++ % RECENT_LIMIT] = value;
    return TRUE;
}
