/* The source lines around a frame. */
#pragma once

#include "tui/views/parts/text_file.h"

/* Why a pane of source would be empty, for this frame and for the program's own; else NULL. Arguments are as
 * below. The caller frees. */
char *source_lack(const View *view, TextFile **file, const Stack *stack, const Frame *frame);

/* `file` keeps the text between paints; free it with text_file_free. `frame` may be NULL. */
void source_paint(const View *view, TextFile **file, const Frame *frame, Area area);
