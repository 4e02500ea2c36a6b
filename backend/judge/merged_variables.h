/* One frame's variables over many ranks. */
#pragma once

#include "backend/model/variable.h"
#include "rmgr/base/rankset.h"

/* One thread's variables, of which those of `frame` are meant. */
typedef struct {
    guint rank;
    const GArray *variables;
    guint frame;
} FrameVariables;

typedef struct {
    const char *text;
    RankSet *ranks;
} MergedValue;

/* Borrows its name and its values' texts. */
typedef struct {
    const char *name;
    char *type; /* "int | NoneType" where ranks differ */
    gboolean is_argument;
    GArray *values;     /* MergedValue, the commonest first */
    gboolean is_shared; /* every rank has it, with one value */
} MergedVariable;

/* From FrameVariables, an array of MergedVariable. Those that differ come first, the ones with the fewest
 * values leading; a difference in addresses alone does not count. Then come arguments, and then locals. */
GArray *variables_merge(const GArray *frames);

/* "812 (ranks 0-5,7), 811 (rank 6)", or "812" if it is shared. Raw; the caller frees. */
char *merged_variable_format(const MergedVariable *variable);
