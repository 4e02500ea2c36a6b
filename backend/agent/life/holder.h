/* Follows a wait on a file, lock, pipe or socket to the process at its other end. */
#pragma once

#include "backend/agent/life/wait.h"

/* Kept from look to look, since the search is costly. Starts as zeros. */
typedef struct {
    char *object;
    guint looks; /* in a row at which the wait was for this object */
    gint64 searched_at;
    pid_t pid; /* of the holder; 0 if none is known */
} Holder;

void holder_clear(Holder *holder);

/* What the wait is for, in words that follow "waiting for"; NULL if there is nothing to add to its kind.
 * The caller frees. */
char *holder_describe(Holder *holder, const Wait *wait, pid_t pid, Target *target, const Pose *pose);

/* "pid 77 (flock)". The caller frees. */
char *process_label(pid_t pid);

gboolean process_descends_from(pid_t pid, pid_t ancestor);
