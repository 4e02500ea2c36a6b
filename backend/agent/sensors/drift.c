#include "backend/agent/sensors/drift.h"

enum {
    COPY_LIMIT = 6,
    REFERENCE_LIMIT =
        3, /* MPI counts the references to a communicator that it polls, among the program's globals */
};

gint64 drift_between(const GByteArray *before, const GByteArray *after)
{
    if (before->len != after->len)
        return -1;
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
            return -1;
    }
    return first;
}
