/* What MPI's public calls tell: communicators, their members, and the messages that have arrived unasked. */
#pragma once

#include "backend/inspect/mpi/library.h"
#include "backend/model/mpi_state.h"

enum {
    COMMUNICATOR_LIMIT = 256,
    UNEXPECTED_LIMIT = 1000, /* in one rank */
};

/* Fills the library's list and the state's. FALSE if not even the world can be read. `whole` tells that none
 * was left out. A call that fails makes it restore the replica. */
gboolean communicators_read(MpiLibrary *library, MpiState *state, gboolean *whole);

/* Takes the unexpected messages out of the copy, and adds them to the state. FALSE if there may be more. */
gboolean communicators_drain(MpiLibrary *library, MpiState *state);

/* The world's number for a rank of the library's own communicator with that context, or VALUE_UNKNOWN. It
 * restores the replica. */
gint32 communicators_peer_in_part(MpiLibrary *library, gint64 context, gint64 peer);
