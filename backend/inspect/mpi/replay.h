/* Makes a blocked call again in the replica, with arguments of our own, to see where it keeps them. */
#pragma once

#include "backend/inspect/mpi/places.h"

enum {
    LESSON_COUNT = 8,
};

/* The arguments of the `number`th lesson, on this communicator. They are valid, and all unlike each other. */
Arguments replay_lesson(const MpiLibrary *library, const BlockedCall *call, const Comm *comm, guint number);

/* Makes a collective's share about that large. */
void replay_set_share(const MpiLibrary *library, Arguments *arguments, gint64 bytes, guint number);

/* Lets `places` learn from one replay, and restores the replica. Returns in how many of the real call's
 * frames the replay waited too. */
guint replay(MpiLibrary *library, const BlockedCall *call, const Arguments *arguments, Places *places);
