/* What a replica needs of one instant of a thread, beside its Trace. A capture fills it in if it stops the
 * thread, and else leaves it. */
#pragma once

#include <glib.h>
#include <sys/types.h>

enum {
    MOMENT_PAGE_SIZE = 4096,
    MOMENT_PAGE_LIMIT = 768, /* which bounds the stop, to about a millisecond */
    MOMENT_VECTORS_SIZE = 512,
};

typedef struct {
    pid_t tid;     /* in */
    GArray *pages; /* in: the guint64 addresses of pages to copy */
    guint8 *bytes; /* in: room for them */
    guint copied;  /* out: how many of them, from the first */
    gboolean held; /* out: it was stopped, so what follows is set */
    guint64 flags; /* out: the processor's */
    guint8 vectors[MOMENT_VECTORS_SIZE];
} Moment;
