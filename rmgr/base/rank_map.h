/* Which node each rank is to run on. A map is an array of guint by rank: indices into an array of NodeInfo.
 */
#pragma once

#include "rmgr/base/listing.h"

typedef enum {
    MAP_BY_SLOT, /* fill a node, then the next */
    MAP_BY_NODE, /* a rank to each node in turn */
} MapPolicy;

typedef struct {
    const GArray *nodes;    /* NodeInfo */
    guint size;             /* ranks; 0 for as many as there are slots, or as a file names */
    gboolean oversubscribe; /* allow more ranks on a node than it has slots */
} MapRoom;

GArray *rank_map_make(const MapRoom *room, MapPolicy policy, GError **error);

/* Reads lines of "RANKS NODE". Errors name `origin` and the line. */
GArray *rank_map_parse(const MapRoom *room, const char *text, const char *origin, GError **error);

/* A file that rank_map_parse reads: a line a node, after comments that tell how to edit it. The caller frees.
 */
char *rank_map_format(const GArray *map, const GArray *nodes);

const NodeInfo *rank_map_node(const GArray *map, const GArray *nodes, guint rank);
