/* Gathers a thread's variables, within the limits, and withholds values that are not of one instant. */
#pragma once

#include "backend/inspect/variables/memory_copy.h"
#include "backend/model/variable.h"

typedef struct {
    Target *memory;
    MemoryCopy *copy; /* the same memory; NULL for a core */
    GArray *variables;
    guint frame;       /* the index of the frame in hand */
    guint frame_start; /* where its variables begin */
    guint misses;      /* the copy's, before the value in hand */
    gboolean unsure;   /* the frame itself was found through memory of a later time */
    gboolean cut;      /* a limit has been reached */
} Collector;

void collector_begin_frame(Collector *collector, guint frame);

/* Call before reading a value. FALSE if there is no room for it, or if the frame has that name already. */
gboolean collector_begin_value(Collector *collector, const char *name);

/* Frees `type` and `value`. */
void collector_add(Collector *collector, const char *name, gboolean is_argument, char *type, char *value);
