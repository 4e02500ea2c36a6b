/* The source lines around a frame. */
#pragma once

#include "tui/views/parts/text_file.h"

/* `file` keeps the text between paints; free it with text_file_free. `frame` may be NULL. */
void source_paint(const View *view, TextFile **file, const Frame *frame, Area area);
