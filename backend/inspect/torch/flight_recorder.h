/* PyTorch's flight recorder: the last collectives that a rank has begun. */
#pragma once

#include "backend/inspect/replica/replica.h"
#include "backend/inspect/unwind/unwinder.h"
#include "backend/model/group_state.h"

enum {
    DUMP_SIZE_LIMIT = 128 << 20,
};

/* The groups in a dump, which is a pickle. A group's members are empty where the dump does not tell them.
 * `whole` is whether it goes back to the rank's first collective. */
GroupState *flight_recorder_parse(const guint8 *bytes, gsize size, gboolean *whole, GError **error);

/* The function that dumps the recorder for groups on GPUs, or for the others; 0 if this PyTorch has none. */
guint64 flight_recorder_find(Unwinder *unwinder, Target *target, gboolean on_device);

/* Calls that function in a replica that has begun. NULL if it gives nothing. */
GroupState *flight_recorder_ask(Replica *replica, guint64 function);
