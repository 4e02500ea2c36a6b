/* Opens and closes views, and passes keys and clicks to a view and its table. */
#pragma once

#include "tui/views/engine/view.h"

View *view_push(Dashboard *dashboard, const ViewType *type, const Scope *scope);
void view_free(gpointer data);

/* Goes to that view of what is selected, or says why it cannot. */
void view_show(Dashboard *dashboard, const ViewType *type);

/* Applies a verb to the view, its table or its scroll, else goes back for VERB_BACK. May free the view. */
void view_act(View *view, Verb verb);
void view_click(View *view, int x, int y);
void view_filter_changed(View *view);
