/* Which of the processes that share a rank's variables does the rank's work. */
#pragma once

#include "rmgr/launchers/process.h"

/* `members` (Process) are a task and its descendants, parents first. NULL if the program has ended. */
const Process *program_choose(const GPtrArray *members);

gboolean program_is_shell(const Process *process);

/* A shell, or a tool whose purpose is to start another program. */
gboolean program_is_wrapper(const Process *process);
gboolean program_name_is_wrapper(const char *name); /* the base name of an executable */

/* ranktop, its agent, or the script that starts an agent. */
gboolean program_is_ranktop(const Process *process);

/* Whether the text of /proc/PID/maps shows a communication library. */
gboolean program_maps_communication(const char *maps);
