/* Where the waits of a graph end. Its cost grows with the number of edges. */
#pragma once

#include "backend/judge/wait_graph.h"

/* The nodes that can all reach each other form a component. */
typedef struct {
    const WaitGraph *graph;
    guint kinds;    /* a bit for each EdgeKind that is followed */
    guint32 *of;    /* by node: its component. An edge never leads to a higher one */
    guint32 *order; /* the nodes, by rising component */
    guint8 *flags;  /* by component */
    guint count;
} WaitSearch;

/* The graph must outlive it. */
WaitSearch *wait_search_new(const WaitGraph *graph, guint kinds);
void wait_search_free(WaitSearch *search); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WaitSearch, wait_search_free)

/* Whether the node is in a cycle from which no edge leads out, but to ranks that the graph hides. */
gboolean wait_search_in_deadlock(const WaitSearch *search, guint node);

/* Whether such an edge does, so that the cycle may only be the outcome of a fault that cannot be seen. */
gboolean wait_search_in_doubt(const WaitSearch *search, guint node);

/* Whether a wait ends at the rank: another waits for it, and it waits for nothing, or in a deadlock. */
gboolean wait_search_ends_at(const WaitSearch *search, guint rank);

/* How many other ranks wait for one of these, directly or not. */
guint wait_search_count_waiters(const WaitSearch *search, const RankSet *ranks);
