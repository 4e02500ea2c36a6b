/* The pages that one replica used, as a guess at those that the next will. Ranks of a job need the same pages
 * of the same files, at other addresses; and to ask the agent for a page costs more than all else. */
#pragma once

#include "backend/inspect/unwind/target.h"

typedef struct Forecast Forecast;

Forecast *forecast_new(void);
void forecast_free(Forecast *forecast);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Forecast, forecast_free)

/* Replaces it. `addresses` are guint64. */
void forecast_set(Forecast *forecast, const Target *target, const GArray *addresses);

/* Appends where those pages are in another process. */
void forecast_apply(const Forecast *forecast, const Target *target, GArray *addresses);
