#include "backend/judge/wait_list.h"

#include "backend/judge/mpi_words.h"

enum {
    NEIGHBOURS = 8, /* a rank that waits for more is no part of a pattern */
    PATTERN_RANKS = 3,
};

typedef struct {
    RankWait wait; /* first, so that an entry is freed as its wait */
    const Stack *site;
} Listed;

typedef struct {
    const WaitGraph *graph;
    gboolean fold;
    GPtrArray *list;
    GHashTable *known;
} Lister;

static void wait_free(gpointer data)
{
    RankWait *wait = data;
    if (!wait)
        return;
    rankset_free(wait->ranks);
    rankset_free(wait->targets);
    g_free(wait);
}

static guint pattern_hash(gconstpointer data)
{
    const Listed *entry = data;
    return g_direct_hash(entry->site) + g_direct_hash(entry->wait.communicator) +
           (guint)entry->wait.offset * 31;
}

static gboolean pattern_equal(gconstpointer first, gconstpointer second)
{
    const RankWait *a = first;
    const RankWait *b = second;
    return ((const Listed *)first)->site == ((const Listed *)second)->site && a->kind == b->kind &&
           a->offset == b->offset && a->any == b->any && a->root == b->root &&
           a->communicator == b->communicator && a->object == b->object && g_strcmp0(a->call, b->call) == 0;
}

static guint entry_hash(gconstpointer data)
{
    const RankWait *wait = data;
    return pattern_hash(data) + g_direct_hash(wait->object) + (guint)wait->tag * 8191 +
           (guint)wait->root * 127 + (wait->targets ? rankset_first(wait->targets) : 0);
}

static gboolean entry_equal(gconstpointer first, gconstpointer second)
{
    const RankWait *a = first;
    const RankWait *b = second;
    return pattern_equal(a, b) && a->tag == b->tag &&
           (a->targets && b->targets ? rankset_equal(a->targets, b->targets) : a->targets == b->targets);
}

/* Takes the entry's targets. */
static void add_entry(const Lister *lister, const Listed *entry)
{
    Listed *known = g_hash_table_lookup(lister->known, entry);
    if (known) {
        rankset_free(entry->wait.targets);
        known->wait.bytes = known->wait.bytes == entry->wait.bytes ? entry->wait.bytes : VALUE_UNKNOWN;
    } else {
        known = g_memdup2(entry, sizeof *entry);
        known->wait.ranks = rankset_new();
        g_hash_table_add(lister->known, known);
        g_ptr_array_add(lister->list, known);
    }
    rankset_add(known->wait.ranks, entry->wait.first->number);
}

static Listed entry_of(const Lister *lister, const Rank *rank, EdgeKind kind)
{
    const Stack *site = lister->fold && rank->look.stack ? rank->look.stack->class : NULL;
    return (Listed){{.first = rank,
                     .kind = kind,
                     .call = words_call_of(rank),
                     .tag = VALUE_UNKNOWN,
                     .root = VALUE_UNKNOWN,
                     .bytes = VALUE_UNKNOWN,
                     .object = kind == EDGE_PROCESS ? rank->look.wait_detail : NULL},
                    site};
}

static Listed entry_of_edge(const Lister *lister, const Rank *rank, const Edge *edge)
{
    const WaitSet *set = wait_graph_set(lister->graph, edge->to);
    const MpiState *state = rank->look.mpi;
    Listed entry = entry_of(lister, rank, edge->kind);
    if (set) {
        entry.wait.targets = rankset_share(set->awaited);
        entry.wait.communicator = set->communicator;
        entry.wait.unsure = set->unsure;
        entry.wait.call = set->counts ? set->call : entry.wait.call;
        entry.wait.root = set->communicator && !set->counts ? state->root : VALUE_UNKNOWN;
        entry.wait.bytes = set->communicator && !set->counts ? state->bytes : VALUE_UNKNOWN;
    } else if (edge->kind != EDGE_UNKNOWN) {
        rankset_add(entry.wait.targets = rankset_new(), edge->to);
    }
    if (edge->kind == EDGE_RECEIVE || edge->kind == EDGE_SEND) {
        const Envelope *message = wait_graph_message(lister->graph, rank->number, edge);
        entry.wait.tag = message->tag;
        entry.wait.bytes = message->bytes;
        entry.wait.communicator = wait_graph_communicator(lister->graph, state, message->communicator);
        entry.wait.any = set || state->any;
    }
    return entry;
}

static gboolean differ_only_in_peer(const WaitGraph *graph, guint rank, const Edge *a, const Edge *b)
{
    if (a->kind != b->kind || a->kind > EDGE_SEND || MAX(a->to, b->to) >= graph->step->size)
        return FALSE;
    const Envelope *first = wait_graph_message(graph, rank, a);
    const Envelope *second = wait_graph_message(graph, rank, b);
    return first->tag == second->tag && first->bytes == second->bytes &&
           first->communicator == second->communicator;
}

static void list_rank(const Lister *lister, const Rank *rank)
{
    const Edge *edge = wait_graph_edges(lister->graph, rank->number);
    const Edge *end = wait_graph_edges(lister->graph, rank->number + 1);
    const gboolean joins = !lister->fold || end - edge > NEIGHBOURS;
    if (edge == end && rank->look.wait_detail) {
        const Listed entry = entry_of(lister, rank, EDGE_PROCESS);
        add_entry(lister, &entry);
    }
    for (; edge < end; edge++) {
        const Listed entry = entry_of_edge(lister, rank, edge);
        while (joins && edge + 1 < end && differ_only_in_peer(lister->graph, rank->number, edge, edge + 1))
            rankset_add(entry.wait.targets, (++edge)->to);
        add_entry(lister, &entry);
    }
}

/* The shorter way round to its one target; 0 if it is not one rank's wait for one message. */
static gint32 offset_of(const RankWait *wait, guint size)
{
    if (wait->kind > EDGE_SEND || rankset_count(wait->ranks) != 1 || rankset_count(wait->targets) != 1)
        return 0;
    const guint above = (rankset_first(wait->targets) + size - wait->first->number) % size;
    return (gint32)above - (above > size / 2 ? (gint32)size : 0);
}

static void fold_patterns(GPtrArray *list, guint size)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL); /* leader -> entries */
    g_autoptr(GHashTable) patterns = g_hash_table_new(pattern_hash, pattern_equal);
    g_autoptr(GPtrArray) leaders =
        g_ptr_array_sized_new(list->len); /* the first entry of each one's pattern */
    for (guint i = 0; i < list->len; i++) {
        RankWait *wait = list->pdata[i];
        wait->offset = offset_of(wait, size);
        if (wait->offset && !g_hash_table_contains(patterns, wait))
            g_hash_table_add(patterns, wait);
        gpointer leader = wait->offset ? g_hash_table_lookup(patterns, wait) : NULL;
        g_ptr_array_add(leaders, leader);
        if (leader)
            g_hash_table_insert(counts, leader,
                                GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(counts, leader)) + 1));
    }
    guint kept = 0;
    for (guint i = 0; i < list->len; i++) {
        RankWait *wait = g_steal_pointer(&list->pdata[i]);
        RankWait *leader = leaders->pdata[i];
        if (leader && GPOINTER_TO_UINT(g_hash_table_lookup(counts, leader)) < PATTERN_RANKS)
            wait->offset = 0;
        if (!wait->offset || wait == leader) {
            list->pdata[kept++] = wait;
            continue;
        }
        rankset_add_all(leader->ranks, wait->ranks);
        rankset_add_all(leader->targets, wait->targets);
        leader->tag = leader->tag == wait->tag ? wait->tag : VALUE_UNKNOWN;
        wait_free(wait);
    }
    g_ptr_array_set_size(list, (gint)kept);
}

GPtrArray *wait_list(const WaitGraph *graph, gboolean fold)
{
    g_autoptr(GHashTable) known = g_hash_table_new(entry_hash, entry_equal);
    const Lister lister = {graph, fold, g_ptr_array_new_with_free_func(wait_free), known};
    for (guint number = 0; number < graph->step->size; number++) {
        const Rank *rank = step_rank(graph->step, number);
        if (rank && rank->look.state != RANK_UNKNOWN &&
            (rank->look.mpi || !(rank->look.moved & SIGNS_OF_PROGRESS)))
            list_rank(&lister, rank);
    }
    for (guint i = 0; i < lister.list->len; i++) {
        RankWait *wait = lister.list->pdata[i];
        g_autoptr(RankSet) members =
            wait->any && rankset_count(wait->ranks) == 1 && rankset_count(wait->targets) > 1 ? wait->targets
                                                                                             : NULL;
        if (members)
            wait->targets = rankset_without(members, wait->ranks);
    }
    if (fold)
        fold_patterns(lister.list, graph->step->size);
    return lister.list;
}

static guint count_outside(const RankSet *ranks, const RankSet *suspects)
{
    g_autoptr(RankSet) rest = rankset_without(ranks, suspects);
    return rankset_count(rest);
}

GPtrArray *wait_list_seen(const WaitGraph *graph)
{
    enum {
        OF_SUSPECT,
        FOR_SUSPECT,
        OTHER,
        PLACES
    };
    g_autoptr(GPtrArray) all = wait_list(graph, TRUE);
    const RankSet *suspects = graph->step->verdict ? graph->step->verdict->suspects : NULL;
    GPtrArray *seen = g_ptr_array_new_with_free_func(wait_free);
    for (guint place = 0; place < PLACES; place++) {
        for (guint i = 0; i < all->len; i++) {
            const RankWait *wait = all->pdata[i];
            if (!wait || !wait->targets || (place != OTHER && !suspects))
                continue;
            if (place == OTHER ||
                (place == OF_SUSPECT ? count_outside(wait->ranks, suspects) == 0
                                     : count_outside(wait->targets, suspects) < rankset_count(wait->targets)))
                g_ptr_array_add(seen, g_steal_pointer(&all->pdata[i]));
        }
    }
    return seen;
}

static const char *quantifier(const RankWait *wait)
{
    if (rankset_count(wait->targets) == 1)
        return wait->unsure ? "perhaps " : "";
    return wait->any ? "any of " : wait->unsure ? "some of " : "";
}

void rank_wait_append_target(GString *text, const RankWait *wait)
{
    if (ABS(wait->offset) == 1)
        g_string_append(text, wait->offset < 0 ? "the one before" : "the next one");
    else if (wait->offset)
        g_string_append_printf(text, "the one %d %s", ABS(wait->offset),
                               wait->offset < 0 ? "before" : "after");
    else if (wait->targets && rankset_count(wait->targets))
        words_ranks(g_string_append(text, quantifier(wait)), wait->targets);
    else
        g_string_append(text, wait->targets  ? "the other members"
                              : wait->object ? "no rank"
                                             : "unknown ranks");
}

void rank_wait_append_how(GString *text, const RankWait *wait)
{
    g_string_append(text, wait->object ? wait->object : wait->call ? wait->call : "a call");
    if (wait->kind == EDGE_SEND && !g_str_has_suffix(wait->call, "end"))
        g_string_append(text, ", to send");
    if (wait->root >= 0)
        g_string_append_printf(text, ", root %d", wait->root);
    words_envelope(text, wait->tag, wait->communicator);
    words_place(text, wait->first);
}

void rank_wait_append_sentence(GString *text, const RankWait *wait)
{
    words_ranks(text, wait->ranks);
    g_string_append(text, wait->offset                      ? " each wait for "
                          : rankset_count(wait->ranks) == 1 ? " waits for "
                                                            : " wait for ");
    if (wait->targets || !wait->object) {
        rank_wait_append_target(text, wait);
        g_string_append(text, wait->object ? ", by way of " : ", in ");
    }
    rank_wait_append_how(text, wait);
}
