/* A batch script's own processes, which are its job's ranks while no launcher runs. */
#pragma once

#include "rmgr/launchers/process.h"

/* The key of the batch script whose variables the process has, or NULL. `is_shell` gets whether the scheduler
 * started this very process. The caller frees. */
char *batch_key(const Process *process, gboolean *is_shell);

/* `roots` (Process) are the script's shell, and then what has detached from it. Returns the ranks (Process)
 * in the order of their numbers, which any observer of that moment finds alike. The caller frees the array.
 */
GPtrArray *batch_ranks(const GPtrArray *roots);

/* The latest of the script's commands that has one of these ranks. The caller frees. */
char *batch_command(const GPtrArray *ranks, const Process *shell);
