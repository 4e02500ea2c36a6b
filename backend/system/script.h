/* The script that started ranktop, as /proc shows it. Nothing here blocks. */
#pragma once

#include <glib.h>
#include <sys/types.h>

typedef struct {
    gboolean runs_more; /* something besides watchers and what reads their output */
    gint64 cpu;         /* microseconds, of all but watchers, launchers and ranks; it may fall as they end */
    gint64 written;     /* bytes, likewise */
} ScriptState;

/* The outermost of the shells above ranktop; ranktop itself if the script has become it; 0 if it is detached.
 */
pid_t script_find(void);

/* `ranks` is a set of the pids of this machine's ranks. */
ScriptState script_look(pid_t script, GHashTable *ranks);
