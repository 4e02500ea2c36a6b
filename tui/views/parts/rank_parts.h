/* What the views of one rank share. */
#pragma once

#include "tui/views/engine/view.h"

/* Asks for the rank's threads and detail now and then. A zeroed `asked_at` asks at once. */
void rank_keep_fresh(const View *view, gint64 *asked_at, gboolean reveal);

/* Moves the view to the next or previous rank if the verb says so. */
gboolean rank_step_view(View *view, Verb verb);

/* One line: its number, node, pid, state, use and place. */
void rank_put_summary(Pen *pen, const View *view, const Rank *rank);

/* Why what is shown of it is old, or NULL if it is not. The caller frees. */
char *rank_staleness(const Model *model, const Rank *rank);
