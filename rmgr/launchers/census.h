/* Sorts a node's processes into launches and their ranks. */
#pragma once

#include "rmgr/base/launch.h"
#include "rmgr/launchers/launcher.h"

typedef struct {
    guint number;
    const Process *process;
    const Process *task; /* what the launcher started: the process, or its outermost wrapper */
    gboolean orphan;
    gboolean awaits_step; /* it is a launcher, or has started one, whose step has yet to start */
} FoundRank;

typedef struct {
    Launch *launch;        /* without what a view does not show: started_at, uid, output_path, variables */
    const Process *daemon; /* its head, else a daemon, else NULL */
    GArray *ranks;         /* FoundRank, by rising number */
} FoundLaunch;

/* `roots` (Process) are those without a parent. Returns an array of FoundLaunch, which borrow the processes.
 */
GPtrArray *census_take(const GPtrArray *roots);

/* For a hidden process: gives it a rank's variables, if its parent is a launcher's daemon that can tell them.
 * FALSE for what is surely a rank but stays without a number. */
gboolean census_infer(Process *hidden);

/* Adds a process as a rank of the "local" launch with that key. */
void census_adopt(GPtrArray *launches, const char *key, guint number, const Process *process);
