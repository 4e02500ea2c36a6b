/* Functions' names in little room. */
#pragma once

#include "tui/views/engine/pen.h"

/* The name in at most `cells`: whole if it fits, else without template arguments, and then without its outer
 * scopes, as "…Input::file". The caller frees. */
char *name_shorten(const char *name, int cells);

/* Draws it so, in exactly `width` cells. */
void pen_name(Pen *pen, Style style, const char *name, int width);
