/* A flame graph: a box for each path of calls, as wide as its share of the time. */
#pragma once

#include "backend/judge/profile/summary.h"

typedef struct {
    const Frame *frame; /* the summary's, or static */
    guint depth;
    guint parent; /* an index; the root, at 0, is its own */
    guint path;   /* a hash of the functions that lead here, which outlasts the graph */
    double start;
    double share;
    TimeKind kind; /* of most of its time */
} FlameBox;

/* An array of FlameBox, each before those that it calls, without those below a share of `least`. */
GArray *flame_boxes(const ProfileSummary *summary, double least);

/* The deepest box that has most of the time. Where rows are scarce, those above it say least. */
guint flame_trunk_end(const GArray *boxes);

/* A box in whole cells. */
typedef struct {
    guint box;
    int row, x, width;
} FlameCell;

/* An array of FlameCell for `root`, which fills the width of row 0, and all under it that gets a cell. */
GArray *flame_cells(const GArray *boxes, guint root, int width);

int flame_rows(const GArray *cells);
