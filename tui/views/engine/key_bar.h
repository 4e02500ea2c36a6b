/* The last lines of the screen: the view's keys, the panel's, or the filter being typed. */
#pragma once

#include "tui/views/engine/view.h"

/* Takes its room off the bottom of `area`, which is the whole screen. */
void key_bar_paint(const Dashboard *dashboard, Area *area);

/* The binding shown at that place, or NULL. */
const Binding *key_bar_binding_at(const Dashboard *dashboard, Area screen, int x, int y);
