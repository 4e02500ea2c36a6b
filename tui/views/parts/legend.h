/* What the letters of a grouping stand for. */
#pragma once

#include "tui/views/parts/grouping.h"

/* A line for each group, the largest first. Of more than `most`, the largest and the oddest are kept. */
void legend_add_groups(Page *page, const Grouping *grouping, guint most);
