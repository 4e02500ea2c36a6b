/* What surrounds every view: the title, the breadcrumb, problems, the panel and the key bar. */
#pragma once

#include "tui/views/engine/view.h"

/* Paints the whole screen, with the top view in it. */
void frame_paint(Dashboard *dashboard, Area screen);
