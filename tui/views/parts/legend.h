/* What the letters of a census stand for. */
#pragma once

#include "tui/views/parts/census.h"

/* A line for each group, the largest first. Of more than `most`, the largest and the oddest are kept. */
void legend_add_groups(Page *page, const Census *census, guint most);
