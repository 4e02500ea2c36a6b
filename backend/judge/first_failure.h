/* Which rank failed first, and how, as launchers tell it in a job's output. */
#pragma once

#include <glib.h>

/* Owns its strings, which are NULL where the launcher does not say. */
typedef struct {
    char *ranks; /* "3", or "2-3" for several that were told of together */
    char *node;
    guint signal;
    guint exit_code;
    gboolean aborted; /* it called MPI_Abort, with `exit_code` */
    gboolean
        doubtful;   /* others had lost a peer by then, and the launcher may have noticed one of them first */
    const char *at; /* where the output tells of it; NULL if no failure was found */
} FirstFailure;

/* Ranks that were only ended from outside, or for another's failure, do not count. `stopped` says that the
 * scheduler is known to have ended the job. */
FirstFailure first_failure_find(const char *output, gboolean stopped);
void first_failure_clear(FirstFailure *failure);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FirstFailure, first_failure_clear)
