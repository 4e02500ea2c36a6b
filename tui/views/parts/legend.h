/* What the letters of a grouping stand for. */
#pragma once

#include "tui/views/parts/grouping.h"

/* One line that explains a strip with `share` ranks to a letter, and as many of its letters as fit. */
void legend_put(Pen *pen, const Grouping *grouping, guint share);

/* A line for each group, the largest first. Of more than `most`, the largest and the oddest are kept. */
void legend_add_groups(Page *page, const Grouping *grouping, guint most);
