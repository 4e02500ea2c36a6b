/* Filters and sorts a table's rows in place. Text is made and compared once for each distinct key. */
#pragma once

#include "tui/views/columns.h"

void order_filter(GPtrArray *rows, const Column *columns, const ColumnContext *context, const char *typed);

/* Stable. */
void order_sort(GPtrArray *rows, const Column *column, const ColumnContext *context, gboolean descending);
