#include "backend/judge/unmatched.h"

struct Unmatched {
    GArray *all;           /* Sent, by receiver and then by sender */
    GHashTable *by_sender; /* a set of some of those */
};

static int compare_ends(gconstpointer first, gconstpointer second)
{
    const Sent *a = first;
    const Sent *b = second;
    return a->to != b->to ? (int)a->to - (int)b->to : (int)a->from - (int)b->from;
}

static guint origin_hash(gconstpointer sent)
{
    return ((const Sent *)sent)->from * 8191 + (guint)((const Sent *)sent)->tag;
}

static gboolean origin_equal(gconstpointer first, gconstpointer second)
{
    const Sent *a = first;
    const Sent *b = second;
    return a->from == b->from && a->tag == b->tag && a->communicator == b->communicator;
}

Unmatched *unmatched_new(const WaitGraph *graph)
{
    Unmatched *unmatched = g_new0(Unmatched, 1);
    *unmatched = (Unmatched){g_array_sized_new(FALSE, FALSE, sizeof(Sent), 1),
                             g_hash_table_new(origin_hash, origin_equal)};
    for (guint rank = 0; rank < graph->step->size; rank++) {
        const MpiState *state = wait_graph_state(graph, rank);
        for (guint i = 0; state && i < state->messages->len; i++) {
            const Envelope *message = &g_array_index(state->messages, Envelope, i);
            const gboolean arrived = message->kind == ENVELOPE_UNEXPECTED;
            const guint peer = (guint)message->peer;
            if (message->kind == ENVELOPE_RECEIVE || peer >= graph->step->size)
                continue;
            const Sent sent = {arrived ? rank : peer, arrived ? peer : rank, message->tag,
                               wait_graph_communicator(graph, state, message->communicator), arrived};
            g_array_append_val(unmatched->all, sent);
        }
    }
    g_array_sort(unmatched->all, compare_ends);
    for (guint i = 0; i < unmatched->all->len; i++)
        g_hash_table_add(unmatched->by_sender, &g_array_index(unmatched->all, Sent, i));
    return unmatched;
}

void unmatched_free(Unmatched *unmatched)
{
    g_hash_table_unref(unmatched->by_sender);
    g_array_unref(unmatched->all);
    g_free(unmatched);
}

/* The index of the first that does not come before these ends. */
static guint seek(const GArray *all, guint to, guint from)
{
    guint low = 0;
    for (guint high = all->len; low < high;) {
        const guint middle = low + (high - low) / 2;
        if (compare_ends(&g_array_index(all, Sent, middle), &(Sent){to, from}) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const Sent *unmatched_between(const Unmatched *unmatched, guint to, gint32 from, guint *count)
{
    const guint first = seek(unmatched->all, to, (guint)MAX(from, 0));
    *count = seek(unmatched->all, to, from < 0 ? RANK_LIMIT : (guint)from + 1) - first;
    return &g_array_index(unmatched->all, Sent, first);
}

const Sent *unmatched_from(const Unmatched *unmatched, guint from, gint32 tag,
                           const Communicator *communicator)
{
    return g_hash_table_lookup(unmatched->by_sender, &(Sent){0, from, tag, communicator});
}
