/* Work that may block for ever, such as a name lookup or a read from a stalled home. It runs on a thread
 * that can be abandoned, and comes back on the main loop. background.h adds a deadline. */
#pragma once

#include <glib.h>

typedef struct Errand Errand;

/* Each lane has its own threads, so that a stall in one holds up no other. */
typedef enum {
    LANE_PROGRAMS,
    LANE_LOOKUPS,
    LANE_KEYS,
    LANE_OWN_THREAD, /* waits behind no other errand */
} Lane;

typedef void (*ErrandWork)(gpointer data);

/* `wake` runs on the main loop, unless the errand was freed first. It may free the errand. */
typedef struct {
    void (*wake)(gpointer data);
    gpointer data;
} ErrandWaiter;

/* Takes `data`, which `work` alone may touch until it is done. Then `waiter` is woken. */
Errand *errand_start(Lane lane, ErrandWaiter waiter, ErrandWork work, gpointer data,
                     GDestroyNotify free_data);

/* Its data once the work is done, and NULL before. */
gpointer errand_result(const Errand *errand);

/* Never waits: the data is freed when the work lets go of it. */
void errand_free(Errand *errand);
