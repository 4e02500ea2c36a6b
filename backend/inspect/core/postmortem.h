/* Core files as a job: the model that a live look would have given at the moment they were written. */
#pragma once

#include "backend/model/model.h"

/* What the model has no place for. */
typedef struct {
    Rank *rank;
    char *path;
    int signal;        /* 0 for a core taken from a living process */
    gboolean numbered; /* no launcher gave it a rank, so its number is its place among such cores */
} CoreRecord;

/* Adds one job to `model` from files, and from the cores in folders. `program` replaces the cores' own, or
 * is NULL. A rank's look has the stack of the thread that took the signal. What spoils one core becomes a
 * problem of the model, and an error only if no core is left. Returns an array of CoreRecord. */
GArray *postmortem_read(Model *model, char *const *paths, const char *program, gboolean with_variables,
                        GError **error);
