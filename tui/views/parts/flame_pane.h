/* A flame graph with a cursor, which can be zoomed. Callers are above, and colours say what the time is for.
 */
#pragma once

#include "backend/judge/profile/flame.h"
#include "tui/views/engine/scroll.h"

/* Starts zeroed. */
typedef struct {
    GArray *boxes; /* FlameBox */
    GArray *cells; /* FlameCell, as last laid out */
    guint root;    /* the box that fills the width */
    guint cursor;
    gboolean moved; /* until then the cursor follows the end of the trunk */
    int top;        /* the first row shown */
    Area area;
} FlamePane;

void flame_pane_clear(FlamePane *pane);

/* Call it while the summary before, if any, still lives. The cursor and the zoom stay on their calls. */
void flame_pane_set(FlamePane *pane, const ProfileSummary *summary);

/* Lays it out for that width, and returns how many rows it has. */
int flame_pane_fit(FlamePane *pane, int width);

void flame_pane_paint(FlamePane *pane, Area area, gboolean focused);

/* Moves, zooms in with Enter and out with Esc. FALSE if the verb does nothing here. */
gboolean flame_pane_act(FlamePane *pane, Verb verb);

/* Puts the cursor on the box at that place on the screen; FALSE if there is none. */
gboolean flame_pane_click(FlamePane *pane, int x, int y);

const FlameBox *flame_pane_current(const FlamePane *pane);

Style time_kind_style(TimeKind kind);
