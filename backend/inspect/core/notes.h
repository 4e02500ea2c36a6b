/* ELF notes. libelf refuses those of a cut file, which are the ones that matter most here. */
#pragma once

#include "backend/inspect/core/core.h"

/* Fills in the core's threads, mapped files, auxiliary vector, pid, name and signal. */
void notes_read_process(Core *core, const guint8 *notes, gsize size);

/* In hexadecimal, or NULL. The caller frees. */
char *notes_build_id(const guint8 *notes, gsize size);
