/* Tells a loop that only counts its turns from one that computes. */
#pragma once

#include <glib.h>

enum {
    DRIFT_ANY = -1,
};

/* 0 if the two runs of bytes are the same. The step, if they differ only in a few copies of one counter.
 * Otherwise DRIFT_ANY. */
gint64 drift_between(const GByteArray *before, const GByteArray *after);

/* Whether a counter that has made this step in that much processor time counts the turns of a tight loop. */
gboolean drift_is_spin(gint64 step, guint64 cpu_nanoseconds);

enum {
    RECENT_LIMIT = 32,
};

/* The last few values of something. A loop that gets nowhere keeps coming back to them. */
typedef struct {
    guint64 values[RECENT_LIMIT];
    guint count;
} Recent;

/* Adds the value, and tells whether it was new. */
gboolean recent_add(Recent *recent, guint64 value);

static inline guint64 hash_mix(guint64 hash, guint64 value)
{
    hash = (hash ^ value) * G_GUINT64_CONSTANT(0x9e3779b97f4a7c15);
    return hash ^ hash >> 31;
}
