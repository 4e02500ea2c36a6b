/* The agent that travels to nodes, read from its file off the main loop. */
#pragma once

#include "backend/transport/io/loop.h"

/* `waiter` is woken when it has been read. Free it with errand_free. */
Errand *parcel_start(Task *waiter);

/* NULL without an error means not yet. */
GBytes *parcel_bytes(const Errand *reading, GError **error);

/* TRUE once: at the first call after the reading has ended. */
gboolean parcel_just_read(Errand *reading);
