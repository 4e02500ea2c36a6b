/* Most ranks in a deadlock wait only because another does. So this looks at the last wait of each chain of
 * receives and sends, and asks what became of the message. */
#include "backend/judge/mistake.h"
#include "backend/judge/mpi_words.h"
#include "backend/judge/unmatched.h"

enum {
    MESSAGE_EDGES = ALL_EDGES & ~(1 << EDGE_COLLECTIVE),
    COMPARED_MESSAGES = 256, /* with each receive */
    LINKS_IN_FULL = 3,       /* of a cycle */
    LINKS_SHOWN = 16,
};

/* The most telling first. */
typedef enum {
    FAULT_TAG,
    FAULT_COMMUNICATOR,
    FAULT_SOURCE,
    FAULT_DESTINATION,
    FAULT_NO_SEND,
    FAULT_NO_RECEIVE,
    FAULT_CYCLE,
    FAULT_NONE,
} Fault;

typedef struct {
    Fault fault;
    guint waiter;
    const Edge *edge;
    const Sent *sent; /* the message that nearly matches, or NULL */
    gboolean guessed;
} Clue;

typedef struct {
    const WaitGraph *graph;
    const WaitSearch *all;
    const WaitSearch *messages; /* follows no collective */
    const Unmatched *unmatched;
    guint8 *receivers;   /* by rank: how many wait to receive from it, up to 2 */
    guint32 *bystanders; /* by rank: one of those that is in no cycle with it, plus 1; or 0 */
} Finder;

static const Rank *rank_of(const Finder *finder, guint number)
{
    return step_rank(finder->graph->step, number);
}

/* Whether the rank can no longer be on its way to a send or receive. */
static gboolean has_gone_on(const Finder *finder, guint node)
{
    return node < finder->graph->step->size &&
           (wait_graph_collective(finder->graph, node) || !rank_of(finder, node) ||
            rank_state_ended(rank_of(finder, node)->look.state));
}

static gboolean ends_chain(const Finder *finder, guint waiter, guint node)
{
    if (wait_graph_hides(finder->graph, node))
        return TRUE;
    return wait_search_in_deadlock(finder->all, waiter) &&
           (has_gone_on(finder, node) || wait_graph_set(finder->graph, node) ||
            wait_search_in_deadlock(finder->messages, waiter));
}

static gboolean receives_from(const Finder *finder, guint rank, guint sender)
{
    EDGES_FOREACH (edge, finder->graph, rank)
        if (edge->kind == EDGE_RECEIVE && edge->to == sender)
            return TRUE;
    return FALSE;
}

static gboolean same_site(const Rank *a, const Rank *b)
{
    return a && b && a->look.stack && b->look.stack && a->look.stack->class == b->look.stack->class;
}

/* A message from another rank need not have been meant for this receive: its sender may only be ahead. That
 * is likelier if there are several, if the awaited rank has let others down too, or if it is a worker like
 * the sender, back for its next task. */
static void weigh_other_senders(const Finder *finder, Clue *clue, gint32 tag,
                                const Communicator *communicator)
{
    const guint awaited = clue->edge->to;
    guint count = 0;
    guint unreceived = 0;
    const Sent *all = unmatched_between(finder->unmatched, clue->waiter, VALUE_ANY, &count);
    const Sent *other = NULL;
    gboolean several = FALSE;
    for (const Sent *sent = all; sent < all + MIN(count, COMPARED_MESSAGES); sent++) {
        if (sent->communicator != communicator || (tag != VALUE_ANY && sent->tag != tag))
            continue;
        several |= other && other->from != sent->from;
        other = other ? other : sent;
    }
    if (!other)
        return;
    unmatched_between(finder->unmatched, awaited, VALUE_ANY, &unreceived);
    const gboolean is_worker = !wait_graph_hides(finder->graph, awaited) &&
                               receives_from(finder, awaited, clue->waiter) &&
                               same_site(rank_of(finder, awaited), rank_of(finder, other->from));
    if (is_worker)
        *clue = (Clue){FAULT_NO_SEND, clue->waiter, clue->edge, NULL, TRUE};
    else if (!several && !(has_gone_on(finder, awaited) && (unreceived || finder->receivers[awaited] > 1)))
        *clue = (Clue){FAULT_SOURCE, clue->waiter, clue->edge, other, TRUE};
}

/* A worker that waits for its master's answer, just where others do whose messages have been received, has
 * probably left out its own. */
static gboolean has_skipped_its_turn(const Finder *finder, guint master, guint worker)
{
    const guint bystander = finder->bystanders[master];
    return bystander && worker < finder->graph->step->size && receives_from(finder, worker, master) &&
           same_site(rank_of(finder, worker), rank_of(finder, bystander - 1)) &&
           !same_site(rank_of(finder, worker), rank_of(finder, master));
}

/* A message that does match is still on its way, which is no rank's mistake. */
static void weigh_receive(const Finder *finder, Clue *clue)
{
    const Envelope *wanted = wait_graph_message(finder->graph, clue->waiter, clue->edge);
    const Communicator *communicator = wait_graph_communicator(
        finder->graph, wait_graph_state(finder->graph, clue->waiter), wanted->communicator);
    guint count = 0;
    const Sent *all = unmatched_between(finder->unmatched, clue->waiter, wanted->peer, &count);
    for (const Sent *sent = all; sent < all + MIN(count, COMPARED_MESSAGES); sent++) {
        const gboolean other_tag = wanted->tag >= 0 && sent->tag >= 0 && sent->tag != wanted->tag;
        const gboolean elsewhere = communicator && sent->communicator && sent->communicator != communicator;
        const Fault fault = other_tag ? FAULT_TAG : FAULT_COMMUNICATOR;
        if (!other_tag && !elsewhere && !sent->arrived && communicator && sent->tag >= 0 &&
            wanted->tag != VALUE_UNKNOWN) {
            clue->fault = FAULT_NONE;
            return;
        }
        if (other_tag != elsewhere && fault < clue->fault)
            *clue = (Clue){fault, clue->waiter, clue->edge, sent, clue->guessed};
    }
    if (clue->sent || wanted->peer < 0 || !communicator)
        return;
    weigh_other_senders(finder, clue, wanted->tag, communicator);
    const Sent *astray = unmatched_from(finder->unmatched, clue->edge->to, wanted->tag, communicator);
    if (!clue->sent && astray && astray->to != clue->waiter && clue->fault != FAULT_NONE)
        *clue = (Clue){FAULT_DESTINATION, clue->waiter, clue->edge, astray,
                       clue->guessed || !has_gone_on(finder, astray->to)};
}

static Clue weigh_edge(const Finder *finder, guint waiter, const Edge *edge)
{
    Clue clue = {FAULT_NONE, waiter, edge};
    if ((edge->kind != EDGE_RECEIVE && edge->kind != EDGE_SEND) || !ends_chain(finder, waiter, edge->to))
        return clue;
    const gboolean hidden = wait_graph_hides(finder->graph, edge->to);
    if (has_gone_on(finder, edge->to))
        clue.fault = edge->kind == EDGE_SEND ? FAULT_NO_RECEIVE : FAULT_NO_SEND;
    else if (!hidden && wait_search_in_deadlock(finder->messages, waiter))
        clue.fault = FAULT_CYCLE;
    if (edge->kind != EDGE_RECEIVE)
        return clue;
    weigh_receive(finder, &clue);
    if (clue.fault == FAULT_CYCLE && has_skipped_its_turn(finder, waiter, edge->to))
        clue = (Clue){FAULT_NO_SEND, waiter, edge, NULL, TRUE};
    /* A message that nearly matches may lie in a queue that could not be read. */
    clue.guessed |= clue.fault > FAULT_COMMUNICATOR && !wait_graph_state(finder->graph, waiter)->queue_read;
    return clue;
}

/* Those of the most telling fault. */
static GArray *gather_clues(const Finder *finder)
{
    GArray *clues = g_array_new(FALSE, FALSE, sizeof(Clue));
    Fault best = FAULT_CYCLE;
    for (guint waiter = 0; waiter < finder->graph->step->size; waiter++) {
        EDGES_FOREACH (edge, finder->graph, waiter) {
            const Clue clue = weigh_edge(finder, waiter, edge);
            if (clue.fault < best)
                g_array_set_size(clues, 0);
            best = MIN(best, clue.fault);
            if (clue.fault == best)
                g_array_append_val(clues, clue);
        }
    }
    return clues;
}

/* "is in MPI_Barrier on MPI_COMM_WORLD (solve.c:95)", with that verb. */
static void append_whereabouts(GString *text, const Finder *finder, guint number, const char *verb)
{
    const Rank *rank = rank_of(finder, number);
    if (!rank || rank_state_ended(rank->look.state))
        g_string_append(text, "has ended");
    else if (!words_call_of(rank))
        words_place(g_string_append(text, "is outside MPI"), rank);
    else
        words_call(g_string_append(text, verb), finder->graph, number);
}

static void describe_mismatch(GString *text, const Finder *finder, const Clue *clue)
{
    const Sent *sent = clue->sent;
    words_edge(text, finder->graph, clue->waiter, clue->edge);
    g_string_append_printf(text, "; rank %u sent ", sent->from);
    if (clue->fault == FAULT_TAG)
        g_string_append_printf(text, "it tag %d", sent->tag);
    else if (clue->fault == FAULT_COMMUNICATOR)
        words_communicator(g_string_append(text, "it that message on "), sent->communicator);
    else
        g_string_append_printf(
            text, clue->fault == FAULT_SOURCE ? "it such a message" : "such a message to rank %u", sent->to);
    append_whereabouts(g_string_append(text, " instead, and "), finder, sent->from, "is now in ");
    if (clue->fault == FAULT_SOURCE) {
        g_string_append_printf(text, ", while rank %u ", clue->edge->to);
        append_whereabouts(text, finder, clue->edge->to, "is in ");
    }
}

static void describe_absence(GString *text, const Finder *finder, const Clue *clue)
{
    g_string_append_printf(text, "rank %u ", clue->edge->to);
    append_whereabouts(text, finder, clue->edge->to, "has gone on to ");
    words_edge(g_string_append(text, ", but "), finder->graph, clue->waiter, clue->edge);
    if (clue->fault != FAULT_NO_SEND)
        return;
    g_string_append(text, ", and no such message has arrived");
    if (!wait_graph_state(finder->graph, clue->waiter)->queue_read)
        g_string_append(text, ", though one with another tag or communicator may have");
}

/* The next rank of the cycle, and the edge that leads there. */
static guint follow(const Finder *finder, guint rank, const Edge **taken)
{
    const guint32 *component = finder->messages->of;
    EDGES_FOREACH (edge, finder->graph, rank) {
        const WaitSet *set = wait_graph_set(finder->graph, edge->to);
        if (edge->kind > EDGE_SEND || component[edge->to] != component[rank])
            continue;
        *taken = edge;
        for (guint next = set ? rankset_first(set->awaited) : G_MAXUINT; next < finder->graph->step->size;
             next = rankset_next(set->awaited, next))
            if (next != rank && component[next] == component[rank])
                return next;
        return set ? rank : edge->to;
    }
    *taken = NULL;
    return rank;
}

/* The links before `brief_from` may be given in full. */
static void describe_cycle(GString *text, const Finder *finder, guint rank, guint brief_from)
{
    g_autoptr(RankSet) told = rankset_new();
    g_string_append(text, "a cycle of waits: ");
    for (guint links = 0; !rankset_contains(told, rank); links++) {
        const Edge *edge = NULL;
        const guint next = follow(finder, rank, &edge);
        if (!edge || links == LINKS_SHOWN) {
            g_string_append(text, ", and so on");
            return;
        }
        if (links >= brief_from || (links == brief_from - 1 && !rankset_contains(told, next)))
            g_string_append_printf(text, "%s%u for %u",
                                   !links               ? ""
                                   : links < brief_from ? "; "
                                                        : ", ",
                                   rank, next);
        else
            words_edge(g_string_append(text, links ? "; " : ""), finder->graph, rank, edge);
        rankset_add(told, rank);
        rank = next;
    }
}

/* Whether the waiter's line comes after that of the other, in the function where their stacks part. */
static gboolean is_further_on(const Rank *waiter, const Rank *other)
{
    const Stack *a = waiter->look.stack;
    const Stack *b = other ? other->look.stack : NULL;
    for (guint i = 0; a && b && i < MIN(a->depth, b->depth); i++)
        if (!frame_equal(&a->frames[i], &b->frames[i]))
            return g_str_equal(a->frames[i].function, b->frames[i].function) &&
                   a->frames[i].line > b->frames[i].line;
    return FALSE;
}

/* The waiter may be the one that has gone on: past a collective that lets ranks leave early, or that it
 * skipped. */
static gboolean may_have_overtaken(const Finder *finder, const Clue *clue)
{
    const WaitSet *collective = wait_graph_collective(finder->graph, clue->edge->to);
    if (!collective || !collective->communicator || collective->counts ||
        !rankset_contains(collective->awaited, clue->waiter))
        return FALSE;
    const Rank *waiter = rank_of(finder, clue->waiter);
    const gboolean rooted = wait_graph_state(finder->graph, clue->edge->to)->root != VALUE_UNKNOWN;
    return (rooted || rankset_count(collective->awaited) == 1) &&
           is_further_on(waiter, rank_of(finder, clue->edge->to));
}

/* The one rank that every wait of the cycles leads to or from, if there are several others; else NULL. */
static RankSet *find_hub(const GArray *clues, const RankSet *waiters)
{
    const Clue *all = (const Clue *)(gconstpointer)clues->data;
    const guint candidates[] = {all->waiter, all->edge->to};
    for (guint i = 0; i < G_N_ELEMENTS(candidates) && rankset_count(waiters) > 2; i++) {
        const Clue *clue = all;
        while (clue < all + clues->len && (clue->waiter == candidates[i] || clue->edge->to == candidates[i]))
            clue++;
        if (clue < all + clues->len || !rankset_contains(waiters, candidates[i]))
            continue;
        RankSet *hub = rankset_new();
        rankset_add(hub, candidates[i]);
        return hub;
    }
    return NULL;
}

/* Sets the cause and the suspects where a rank has gone on without its part of an exchange. */
static void blame_absence(Mistake *mistake, const Finder *finder, const Clue *clue, const RankSet *waiters,
                          const RankSet *others)
{
    guint unreceived = 0;
    unmatched_between(finder->unmatched, clue->edge->to, (gint32)clue->waiter, &unreceived);
    const WaitSet *collective = wait_graph_collective(finder->graph, clue->edge->to);
    const gboolean sends = clue->fault == FAULT_NO_RECEIVE;
    /* One rank that exchanges with several which do not is the odd one. */
    const gboolean is_surplus = rankset_count(waiters) < rankset_count(others) && (sends || unreceived);
    if (is_surplus || (sends && rankset_count(waiters) == rankset_count(others)))
        rankset_add_all(mistake->suspects, waiters);
    if (!is_surplus)
        rankset_add_all(mistake->suspects, others);
    mistake->guessed |= is_surplus || sends || may_have_overtaken(finder, clue);
    if (is_surplus)
        mistake->cause = "unmatched-message";
    else if (collective && !collective->communicator && rankset_equal(collective->waiting, others))
        mistake->cause = "early-finalize";
}

static Mistake conclude(const Finder *finder, const GArray *clues)
{
    static const char *const causes[] = {"wrong-tag",         "wrong-communicator", "wrong-source",
                                         "wrong-destination", "missing-send",       "missing-receive",
                                         "deadlock"};
    const Clue *first = &g_array_index(clues, Clue, 0);
    Mistake mistake = {causes[first->fault], rankset_new(), g_string_new(NULL), FALSE, first->sent != NULL};
    g_autoptr(RankSet) waiters = rankset_new();
    g_autoptr(RankSet) others = rankset_new();
    g_autofree guint8 *is_other = g_new0(guint8, finder->graph->nodes);
    for (const Clue *clue = first; clue < first + clues->len; clue++) {
        const guint other = clue->sent ? clue->sent->from : clue->edge->to;
        rankset_add(waiters, clue->waiter);
        is_other[other] = TRUE;
        mistake.guessed |=
            clue->guessed || (wait_graph_hides(finder->graph, other)
                                  ? !has_gone_on(finder, other)
                                  : !clue->sent && wait_search_in_doubt(finder->all, clue->waiter));
    }
    for (guint rank = 0; rank < finder->graph->step->size; rank++)
        if (is_other[rank])
            rankset_add(others, rank);
    if (first->fault == FAULT_CYCLE) {
        g_autoptr(RankSet) hub = find_hub(clues, waiters);
        rankset_add_all(mistake.suspects, hub ? hub : waiters);
        mistake.guessed |= hub != NULL;
        describe_cycle(mistake.sentence, finder, hub ? rankset_first(hub) : first->waiter, LINKS_IN_FULL);
        return mistake;
    }
    if (first->sent) {
        rankset_add_all(mistake.suspects, others);
        if (first->fault != FAULT_DESTINATION)
            rankset_add_all(mistake.suspects, waiters);
        describe_mismatch(mistake.sentence, finder, first);
        /* The sender may only be ahead, and then the cycle itself is the mistake. */
        if (first->fault == FAULT_SOURCE && wait_search_in_deadlock(finder->messages, first->waiter))
            describe_cycle(g_string_append(mistake.sentence, "; that makes "), finder, first->waiter, 0);
    } else {
        blame_absence(&mistake, finder, first, waiters, others);
        describe_absence(mistake.sentence, finder, first);
    }
    g_autoptr(RankSet) told = rankset_new();
    rankset_add(told, first->waiter);
    g_autoptr(RankSet) rest = rankset_without(waiters, told);
    if (rankset_count(rest))
        words_ranks(g_string_append(mistake.sentence, "; likewise for "), rest);
    return mistake;
}

Mistake mistake_in_messages(const WaitSearch *search)
{
    const WaitGraph *graph = search->graph;
    g_autoptr(WaitSearch) messages = wait_search_new(graph, MESSAGE_EDGES);
    g_autoptr(Unmatched) unmatched = unmatched_new(graph);
    g_autofree guint8 *receivers = g_new0(guint8, graph->nodes + 1);
    g_autofree guint32 *bystanders = g_new0(guint32, graph->nodes + 1);
    for (guint rank = 0; rank < graph->step->size; rank++) {
        EDGES_FOREACH (edge, graph, rank) {
            receivers[edge->to] += edge->kind == EDGE_RECEIVE && receivers[edge->to] < 2;
            if (edge->kind == EDGE_RECEIVE && messages->of[rank] != messages->of[edge->to])
                bystanders[edge->to] = rank + 1;
        }
    }
    const Finder finder = {graph, search, messages, unmatched, receivers, bystanders};
    g_autoptr(GArray) clues = gather_clues(&finder);
    return clues->len ? conclude(&finder, clues) : (Mistake){0};
}
