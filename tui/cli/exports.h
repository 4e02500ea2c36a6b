/* Stacks in the forms that other tools read. Frames are folded as in the tree unless `unfolded`. */
#pragma once

#include "backend/analysis/tree.h"

/* Appends a line a class, "main (heat.c:90);MPI_Barrier 7", as flame graph tools take it. `root` is the
 * name of a frame to put before all others, or NULL. */
void export_folded(const GPtrArray *classes, gboolean unfolded, const char *root, GString *out);

/* A Graphviz document is its beginning, one tree or more, and its end. */
void export_dot_begin(GString *out);
void export_dot_tree(const Branch *root, const char *title, GString *out);
void export_dot_end(GString *out);
