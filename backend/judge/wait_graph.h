/* Who waits for whom in a step, as its ranks' latest looks show it.
 *
 * Nodes below the step's size are its ranks. The rest stand for sets of ranks that many wait for at once, so
 * that a collective of a million ranks costs a million edges, and not their square. The graph borrows from
 * the looks, and must be freed before any of them changes. */
#pragma once

#include "backend/judge/group_table.h"

typedef enum {
    EDGE_RECEIVE,    /* to the sender or, for any source, to the set of possible ones */
    EDGE_SEND,       /* to the receiver */
    EDGE_COLLECTIVE, /* to the set of the members that are not in it */
    EDGE_PROCESS,    /* to the rank that the kernel shows behind a lock, pipe or socket */
    EDGE_MEMBER,     /* from a set to each of its ranks */
    EDGE_UNKNOWN,    /* a call whose target could not be read; it leads back to its own rank */
} EdgeKind;

enum {
    ALL_EDGES = (1 << EDGE_UNKNOWN) - 1,
};

typedef struct {
    guint32 to;
    guint32 kind : 4;
    guint32 message : 28; /* for a receive or send, an index into its rank's MPI state */
} Edge;

/* The ranks in one collective call, or in receives from any source, on one communicator. */
typedef struct {
    const Communicator *communicator; /* NULL for MPI_Finalize, which involves all ranks */
    const char *call;                 /* NULL for the receives */
    RankSet *waiting;
    RankSet *awaited;
    gboolean unsure;     /* some of the awaited may have done their part already */
    gboolean by_partner; /* several members are elsewhere, but its pending transfers end at one */
    guint absent; /* if more than are awaited: how many may have left the call out, unless it is the wrong one
                   */
    guint node;
    const GroupCounts
        *counts; /* for a group, whose awaited ranks are those with the lowest count; else NULL */
} WaitSet;

typedef struct {
    const Step *step;
    guint nodes;
    guint32 *starts; /* by node, and one more: where its edges begin */
    GArray *edges;
    GPtrArray *sets;      /* WaitSet, by node */
    gboolean has_unknown; /* there is an EDGE_UNKNOWN */
    GHashTable *communicators;
    GroupTable *groups; /* NULL if no rank has counts */
} WaitGraph;

/* NOLINTBEGIN(bugprone-macro-parentheses): a declared name cannot have them */
#define EDGES_FOREACH(edge, graph, node)                                                                     \
    for (const Edge *edge = wait_graph_edges(graph, node); (edge) < wait_graph_edges(graph, (node) + 1);     \
         (edge)++)
/* NOLINTEND(bugprone-macro-parentheses) */

WaitGraph *wait_graph_new(const Step *step);
void wait_graph_free(WaitGraph *graph); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WaitGraph, wait_graph_free)

const Edge *wait_graph_edges(const WaitGraph *graph, guint node);

/* NULL for a rank's node. */
const WaitSet *wait_graph_set(const WaitGraph *graph, guint node);

/* NULL unless that rank waits in a collective, or in MPI_Finalize. */
const WaitSet *wait_graph_collective(const WaitGraph *graph, guint rank);

/* NULL if it was not read, or its numbers are not those of the step, as when each rank is a world of its own.
 */
const MpiState *wait_graph_state(const WaitGraph *graph, guint rank);

/* That of a receive or a send. */
const Envelope *wait_graph_message(const WaitGraph *graph, guint rank, const Edge *edge);

/* The same pointer for all the ranks that mean one communicator; NULL for VALUE_UNKNOWN. */
const Communicator *wait_graph_communicator(const WaitGraph *graph, const MpiState *state, gint32 index);

/* Whether the rank has ended, was never seen, or waits for nothing but the unknown. */
gboolean wait_graph_hides(const WaitGraph *graph, guint rank);

/* The ranks that a group waits for, and that wait for no group themselves. The caller frees. */
RankSet *wait_graph_behind(const WaitGraph *graph);

/* Gives the verdict what it keeps of the graph. */
void wait_graph_note_absences(const WaitGraph *graph, Verdict *verdict);
