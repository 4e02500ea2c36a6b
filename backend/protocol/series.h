/* Numbers as they travel in a report's strings, each followed by a space: cJSON would spend an allocation on
 * each, and round large ones. A column of a table is a series. Each of its numbers is written as the step
 * from the one before, and not at all if that step was the same: 70, 71, 72, 60 is "70 1  -12 ". */
#pragma once

#include <glib.h>

/* Starts as zeros. */
typedef struct {
    guint64 last;
    guint64 step;
} Series;

/* Appends one row: `numbers[n]` goes to `columns[n]`. */
void series_write(GString *text, Series *columns, const guint64 *numbers, guint width);

/* Reads one row into each column's `last`, and returns what follows it; NULL if it is cut short or no row. */
const char *series_read(const char *text, Series *columns, guint width);
