/* Opens the programs and libraries that ranks have mapped, without waiting for a file system that has
 * stalled. Safe from any thread. */
#pragma once

#include "backend/inspect/unwind/target.h"

#include <sys/types.h>

/* As Target.open, through the living thread `reader`. Only the first file on a stalled file system costs a
 * wait. */
int mapped_file_open(pid_t reader, const Mapping *mapping);

/* Whether a file on this mapping's file system has yet to open. */
gboolean mapped_file_is_stalled(const Mapping *mapping);

/* The path of one such file, or NULL; valid until the next call here. */
const char *mapped_files_stalled(void);

/* Rises whenever a stalled file system has answered after all. */
guint mapped_files_recoveries(void);
