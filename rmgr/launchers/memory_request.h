/* What a process's variables say that its job has asked for. Slurm's listing leaves that out at sites that do
 * not schedule by memory. */
#pragma once

#include "rmgr/launchers/process.h"

/* Kilobytes on this node; 0 if they do not say. */
guint64 memory_request_of(const Process *process);
