/* Work that may block for ever, such as a name lookup or a read from a stalled home. It runs on a thread
 * that can be abandoned. */
#pragma once

#include "backend/transport/io/loop.h"

typedef struct Errand Errand;

/* Each lane has its own threads, so that a stall in one holds up no other. */
typedef enum {
    LANE_PROGRAMS,
    LANE_LOOKUPS,
    LANE_KEYS,
    LANE_COUNT,
} Lane;

typedef void (*ErrandWork)(gpointer data);

/* Takes `data`, which `work` alone may touch until it is done. Then `waiter` is woken. */
Errand *errand_start(Lane lane, Task *waiter, ErrandWork work, gpointer data, GDestroyNotify free_data);

/* Its data once the work is done, and NULL before. */
gpointer errand_result(const Errand *errand);

/* Never waits: the data is freed when the work lets go of it. */
void errand_free(Errand *errand);
