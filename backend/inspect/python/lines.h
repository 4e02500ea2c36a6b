/* A code object's table of lines, in its three encodings. */
#pragma once

#include "backend/inspect/python/layout.h"

/* The line of the instruction `offset` bytes into the bytecode: 0 if it has none, -1 if the table ends first.
 */
gint64 lines_find(LinesKind kind, GBytes *table, gint64 first_line, gint64 offset);
