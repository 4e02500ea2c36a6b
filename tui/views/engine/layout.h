/* Fits columns into a width. */
#pragma once

#include "tui/views/columns.h"

enum {
    COLUMN_LIMIT = 32,
};

/* From the cells that each column would like (0 to leave it out), sets those that it gets. `kept` may be
 * NULL, and is never left out. Returns the gap between two columns. */
int layout_columns(const Column *columns, const int *liked, const Column *kept, int room, int *widths);
