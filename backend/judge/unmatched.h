/* The messages of a step that were sent and that no receive has matched, by their ends. */
#pragma once

#include "backend/judge/wait_graph.h"

typedef struct {
    guint to;
    guint from;
    gint32 tag;                       /* may be VALUE_UNKNOWN */
    const Communicator *communicator; /* the graph's, or NULL */
    gboolean arrived;                 /* it was seen in the receiver's queue, and not only as a send */
} Sent;

typedef struct Unmatched Unmatched;

/* The graph must outlive it. */
Unmatched *unmatched_new(const WaitGraph *graph);
void unmatched_free(Unmatched *unmatched);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Unmatched, unmatched_free)

/* Those to a rank from another, or from all for VALUE_ANY, by sender. One message may be there twice: as it
 * has arrived, and as a send. */
const Sent *unmatched_between(const Unmatched *unmatched, guint to, gint32 from, guint *count);

/* One from that rank with that tag and communicator, to whomever; or NULL. */
const Sent *unmatched_from(const Unmatched *unmatched, guint from, gint32 tag,
                           const Communicator *communicator);
