/* Who waits for whom, drawn as a row for each wait, with a cursor. */
#pragma once

#include "tui/views/engine/view.h"

/* Start it zeroed. */
typedef struct {
    const Step *step;
    GArray *rows;
    guint cursor; /* a row's index plus 1; 0 while it is on none */
    int line;     /* of the page, where the cursor was last drawn */
} WaitRows;

void wait_rows_clear(WaitRows *rows);

/* Adds a heading and the rows to a page of that width; nothing if no wait is known. */
void wait_rows_add(WaitRows *rows, Page *page, int width, Dashboard *dashboard, const Step *step);

/* The dashboard keeps the last step's rows from view to view, since a huge job's are dear to list. */
void wait_rows_forget(Dashboard *dashboard);

/* FALSE if the cursor cannot go that way. */
gboolean wait_rows_move(WaitRows *rows, int direction);

/* The ranks that wait, in the cursor's row; or NULL. */
const RankSet *wait_rows_current(const WaitRows *rows);
