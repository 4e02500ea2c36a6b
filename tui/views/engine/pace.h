/* Rations work that grows with the job. Cheap work is redone at every change; dear work seldom, and not
 * while someone is pressing keys. */
#pragma once

#include <glib.h>

/* Starts zeroed, which is due. */
typedef struct {
    guint64 revision;
    gint64 started;
    gint64 done_at;
    gint64 cost; /* microseconds of processor time */
} Pace;

/* If it returns TRUE, do the work and call pace_done. */
gboolean pace_due(Pace *pace, guint64 revision);
void pace_done(Pace *pace);

/* Makes the work due at once, because the user asked for something new. */
void pace_force(Pace *pace);

void pace_note_key(void);
