/* Work that may block for ever, such as a name lookup or a read from a stalled home. It runs on a thread
 * that can be abandoned. It comes back on the main loop, where background.h adds a deadline; or, with
 * ERRAND_NO_WAITER, the thread that started it waits for a while. */
#pragma once

#include <glib.h>

typedef struct Errand Errand;

/* Each lane has its own threads, so that a stall in one holds up no other. */
typedef enum {
    LANE_PROGRAMS,
    LANE_LOOKUPS,
    LANE_KEYS,
    LANE_PROC,       /* for reads that are quick unless they block; see errands_settle */
    LANE_OWN_THREAD, /* waits behind no other errand */
} Lane;

typedef void (*ErrandWork)(gpointer data);

/* `wake` runs on the main loop, unless the errand was freed first. It may free the errand. */
typedef struct {
    void (*wake)(gpointer data);
    gpointer data;
} ErrandWaiter;

#define ERRAND_NO_WAITER ((ErrandWaiter){0})

/* Takes `data`, which `work` alone may touch until it is done. Then `waiter` is woken. */
Errand *errand_start(Lane lane, ErrandWaiter waiter, ErrandWork work, gpointer data,
                     GDestroyNotify free_data);

/* Its data once the work is done, and NULL before. */
gpointer errand_result(const Errand *errand);

/* The same after waiting at most so long, for one in LANE_OWN_THREAD with no waiter. */
gpointer errand_await(const Errand *errand, gint64 microseconds);

/* Returns once every errand in LANE_PROC is done or blocked in the kernel. They must have no waiter. */
void errands_settle(void);

/* Accepts NULL. Never waits: the data is freed when the work lets go of it. */
void errand_free(Errand *errand);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Errand, errand_free)
