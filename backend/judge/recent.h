/* The last few values of something. A loop that gets nowhere keeps coming back to them. */
#pragma once

#include <glib.h>

enum {
    RECENT_LIMIT = 32,
};

/* Starts as zeros. */
typedef struct {
    guint64 values[RECENT_LIMIT];
    guint count;
} Recent;

/* Adds the value, and tells whether it was new. */
static inline gboolean recent_add(Recent *recent, guint64 value)
{
    for (guint i = 0; i < MIN(recent->count, RECENT_LIMIT); i++)
        if (recent->values[i] == value)
            return FALSE;
    recent->values[recent->count++ % RECENT_LIMIT] = value;
    return TRUE;
}
