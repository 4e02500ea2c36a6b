/* Where a job's ranks are, and where they are in each other's way. */
#pragma once

#include "backend/model/model.h"

typedef struct {
    const Host *host;
    guint slots;         /* 0 if unknown */
    GPtrArray *ranks;    /* Rank: the live ones */
    GHashTable *sharing; /* those of them that are bound to fewer cores than there are ranks on these */
} NodeLayout;

/* An array of NodeLayout for some steps (Step *) of one job, in the order of their first ranks. */
GPtrArray *layout_of(const GPtrArray *steps);

gboolean layout_is_oversubscribed(const NodeLayout *node);
