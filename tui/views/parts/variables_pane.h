/* The variables of one frame of the view's rank, beside what the other ranks have in the same function. */
#pragma once

#include "tui/views/engine/view.h"

/* Starts as zeros, which is closed. */
typedef struct {
    GPtrArray *ranks; /* those that were asked; NULL while it is closed */
    double asked_at;
    Scroll scroll;
} VariablesPane;

/* Reads the variables anew. Where that cannot be done, it says why and stays closed. */
void variables_pane_open(VariablesPane *pane, const View *view, gboolean all_threads);

/* Forgets the values. */
void variables_pane_close(VariablesPane *pane);

/* The thread as it was when its variables were read, or NULL. A `tid` of 0 is the main one. */
const Thread *variables_pane_thread(const VariablesPane *pane, const Rank *rank, gint32 tid);

/* `thread` is from the function above, and `frame` one of its own. Either may be NULL. */
void variables_pane_paint(VariablesPane *pane, const View *view, const Thread *thread, const Frame *frame,
                          Area area);
