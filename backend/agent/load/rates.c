#include "backend/agent/load/rates.h"

static const double WINDOW = 3; /* seconds; a rate is over one to two of these */
static const double SHORTEST = 0.4;

Counters rates_update(Rates *rates, const Counters *now)
{
    const double age = now->time - rates->newer.time;
    if (age >= WINDOW || (rates->older.time == 0 && age >= SHORTEST)) {
        rates->older = rates->newer;
        rates->newer = *now;
    }
    Counters growth = {now->time - rates->older.time};
    for (guint i = 0; growth.time > 0 && i < COUNTER_LIMIT; i++)
        growth.values[i] = MAX(now->values[i] - rates->older.values[i], 0) / growth.time;
    return growth;
}
