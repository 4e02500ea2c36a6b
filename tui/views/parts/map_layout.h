/* Lays a step's ranks out as cells, grouped by node, in a given room. */
#pragma once

#include "backend/model/job.h"

/* Ranks in the order of the map. */
typedef struct {
    guint32 *numbers; /* every rank number, node after node; those never seen come as one node */
    GArray *starts;   /* guint: where each node begins among them, and then their count */
    guint size;
} MapOrder;

/* A cell stands for `count` ranks of the order, from `first`. */
typedef struct {
    guint first;
    guint count;
    int x;
    int y;
    gboolean labelled; /* its node's name stands before it */
} MapCell;

typedef struct {
    GArray *cells; /* MapCell, in the order's order */
    guint share;   /* the most ranks that a cell stands for */
    int label_width;
    int cell_width;
    int height; /* lines used */
} MapLayout;

void map_order_make(MapOrder *order, const Step *step);
void map_order_clear(MapOrder *order);

/* Each node starts a run of cells of its own where there is room for that; else the rows run on. */
void map_layout_make(MapLayout *layout, const MapOrder *order, int label_width, int width, int height);
void map_layout_clear(MapLayout *layout);
