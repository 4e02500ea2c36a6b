/* Reads the arguments of a blocked call from its frames. */
#pragma once

#include "backend/inspect/mpi/signature.h"

/* Those that could not be read, or failed a check, are ARGUMENT_NONE. Of a size only the bytes are given. The
 * replica must be saved, with no unexpected message left in it. */
Arguments arguments_read(MpiLibrary *library, const BlockedCall *call);

/* An empty table for MpiLibrary's `calls`. */
GHashTable *known_calls_new(void);
