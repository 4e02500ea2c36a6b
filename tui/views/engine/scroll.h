/* A window on a list of rows, with or without a cursor. */
#pragma once

#include "tui/views/engine/keys.h"
#include "tui/views/engine/pen.h"

typedef struct {
    guint count;
    guint top;
    guint cursor;
    gboolean has_cursor;
    Area area; /* where it was last painted */
} Scroll;

/* Brings the cursor and the window within `count` rows shown in `area`. Returns the row after the last shown.
 */
guint scroll_fit(Scroll *scroll, guint count, Area area);

/* FALSE if the verb is no movement. */
gboolean scroll_move(Scroll *scroll, Verb verb);

/* The pen for a row that is shown. On the cursor's row it draws the bar and the '>' in the first cell. */
Pen scroll_pen(const Scroll *scroll, guint row);

/* The row at a place on the screen, or -1. */
int scroll_row_at(const Scroll *scroll, int x, int y);

gboolean scroll_at_end(const Scroll *scroll);
