/* The closer look at a process whose main thread seems still. It lasts until that thread moves. */
#pragma once

#include "backend/judge/thread_table.h"

typedef struct Stillness Stillness;

/* `now` is in microseconds. The caller frees it with g_free. */
Stillness *stillness_new(gint64 now);

/* One look takes both calls, which add to its signs and marks; the cheap evidence comes first. The table's
 * threads have been compared. `thorough` is FALSE if something between the two left room for doubt. */
void stillness_weigh_counters(Stillness *stillness, const ThreadTable *table, Look *look);
void stillness_weigh_rest(Stillness *stillness, gboolean thorough);

/* Whether, at the latest look, the lead was in a sleeping loop of which the FACT_TURN facts tell. */
gboolean stillness_follows_loop(const Stillness *stillness);
