/* The arguments and locals of the program's own frames in one thread, live or from a core. */
#pragma once

#include "backend/inspect/unwind/unwinder.h"
#include "backend/inspect/variables/memory_copy.h"
#include "backend/model/variable.h"

/* Both return an array of Variable, and set `*note` (see interned_set) if some are missing for a reason that
 * the user should hear. The first is for memory that cannot change; `vectors` is the thread's NT_PRFPREG, or
 * NULL. */
GArray *variables_read(Unwinder *unwinder, Target *target, const Trace *trace, GBytes *vectors, char **note);

/* `copy` is of the same instant as the trace. A value that needs more than it holds is "<changing>". */
GArray *variables_read_copy(Unwinder *unwinder, MemoryCopy *copy, const Trace *trace, char **note);
