#include "backend/judge/wait_graph.h"

#include "backend/model/calls.h"
#include "rmgr/launchers/process.h"

typedef struct {
    WaitGraph *graph;
    GHashTable *sets;      /* of WaitSet */
    WaitSet *last;         /* neighbours mostly wait alike */
    GHashTable *processes; /* of Rank, by host and pid; made when first needed, like the next */
    GHashTable
        *receivers; /* sender -> the one rank that holds its unexpected messages, plus 1; 0 for several */
} Builder;

static guint communicator_hash(gconstpointer data)
{
    const Communicator *communicator = data;
    return rankset_first(communicator->members) * 31 + rankset_count(communicator->members);
}

static guint set_hash(gconstpointer set)
{
    return g_direct_hash(((const WaitSet *)set)->communicator);
}

static gboolean set_equal(gconstpointer first, gconstpointer second)
{
    const WaitSet *a = first;
    const WaitSet *b = second;
    return a->communicator == b->communicator && g_strcmp0(a->call, b->call) == 0;
}

static void set_free(gpointer data)
{
    WaitSet *set = data;
    rankset_free(set->waiting);
    rankset_free(set->awaited);
    g_free(set);
}

static guint process_hash(gconstpointer rank)
{
    return g_direct_hash(((const Rank *)rank)->host) * 31 + (guint)((const Rank *)rank)->pid;
}

static gboolean process_equal(gconstpointer first, gconstpointer second)
{
    const Rank *a = first;
    const Rank *b = second;
    return a->host == b->host && a->pid == b->pid;
}

static gboolean is_gone(const Rank *rank)
{
    return !rank || rank_state_ended(rank->look.state);
}

const Edge *wait_graph_edges(const WaitGraph *graph, guint node)
{
    return &g_array_index(graph->edges, Edge, graph->starts[node]);
}

const WaitSet *wait_graph_set(const WaitGraph *graph, guint node)
{
    return node < graph->step->size ? NULL : graph->sets->pdata[node - graph->step->size];
}

const WaitSet *wait_graph_collective(const WaitGraph *graph, guint rank)
{
    EDGES_FOREACH (edge, graph, rank)
        if (edge->kind == EDGE_COLLECTIVE)
            return wait_graph_set(graph, edge->to);
    return NULL;
}

const MpiState *wait_graph_state(const WaitGraph *graph, guint rank)
{
    const Rank *seen = step_rank(graph->step, rank);
    const MpiState *state = seen && seen->look.state != RANK_UNKNOWN ? seen->look.mpi : NULL;
    if (state && seen->look.groups && state->communicators->len == 0 && !group_state_of(seen))
        return NULL;
    for (gint32 i = 0; state && i < (gint32)state->communicators->len; i++)
        if (!rankset_contains(mpi_state_communicator(state, i)->members, rank))
            return NULL;
    return state;
}

const Envelope *wait_graph_message(const WaitGraph *graph, guint rank, const Edge *edge)
{
    return &g_array_index(step_rank(graph->step, rank)->look.mpi->messages, Envelope, edge->message);
}

const Communicator *wait_graph_communicator(const WaitGraph *graph, const MpiState *state, gint32 index)
{
    const Communicator *own = mpi_state_communicator(state, index);
    const Communicator *known = own ? g_hash_table_lookup(graph->communicators, own) : NULL;
    if (own && !known)
        g_hash_table_add(graph->communicators, (gpointer)own);
    return known ? known : own;
}

gboolean wait_graph_hides(const WaitGraph *graph, guint rank)
{
    if (rank >= graph->step->size)
        return FALSE;
    const Edge *first = wait_graph_edges(graph, rank);
    return first == wait_graph_edges(graph, rank + 1) ? is_gone(step_rank(graph->step, rank))
                                                      : first->kind == EDGE_UNKNOWN;
}

static void add_edge(const Builder *builder, guint to, EdgeKind kind, guint message)
{
    const Edge edge = {to, kind, message};
    g_array_append_val(builder->graph->edges, edge);
}

/* Returns the set's node. */
static guint join_set(Builder *builder, guint rank, const Communicator *communicator, const char *call)
{
    WaitGraph *graph = builder->graph;
    const WaitSet key = {communicator, call, .node = graph->step->size + graph->sets->len};
    if (!builder->last || !set_equal(builder->last, &key))
        builder->last = g_hash_table_lookup(builder->sets, &key);
    if (!builder->last) {
        builder->last = g_memdup2(&key, sizeof key);
        builder->last->waiting = rankset_new();
        g_hash_table_add(builder->sets, builder->last);
        g_ptr_array_add(graph->sets, builder->last);
    }
    rankset_add(builder->last->waiting, rank);
    return builder->last->node;
}

static const Rank *holder_of(Builder *builder, const Rank *waiter)
{
    const Step *step = builder->graph->step;
    if (!builder->processes) {
        builder->processes = g_hash_table_new(process_hash, process_equal);
        for (guint number = 0; number < step->ranks->len; number++)
            if (!is_gone(step_rank(step, number)))
                g_hash_table_add(builder->processes, step_rank(step, number));
    }
    return g_hash_table_lookup(builder->processes,
                               &(Rank){.host = waiter->host, .pid = waiter->look.holder_pid});
}

/* Some transports hide a send's peer, but its envelope lies in that peer's queue. */
static gint32 find_receiver(Builder *builder, guint sender)
{
    const gboolean first_use = !builder->receivers;
    if (first_use)
        builder->receivers = g_hash_table_new(NULL, NULL);
    for (guint number = 0; first_use && number < builder->graph->step->size; number++) {
        const MpiState *state = wait_graph_state(builder->graph, number);
        for (guint i = 0; state && i < state->messages->len; i++) {
            const Envelope *message = &g_array_index(state->messages, Envelope, i);
            gpointer peer = GINT_TO_POINTER(message->peer);
            gpointer holder = NULL;
            if (message->kind != ENVELOPE_UNEXPECTED)
                continue;
            const gboolean several = g_hash_table_lookup_extended(builder->receivers, peer, NULL, &holder) &&
                                     GPOINTER_TO_UINT(holder) != number + 1;
            g_hash_table_insert(builder->receivers, peer, GUINT_TO_POINTER(several ? 0 : number + 1));
        }
    }
    return GPOINTER_TO_INT(g_hash_table_lookup(builder->receivers, GUINT_TO_POINTER(sender))) - 1;
}

/* Returns whether all that the call waits for has an edge. */
static gboolean add_messages(Builder *builder, guint rank, const MpiState *state)
{
    gboolean whole = !state->partial;
    for (guint i = 0; i < state->messages->len; i++) {
        const Envelope *message = &g_array_index(state->messages, Envelope, i);
        const gboolean sends = message->kind == ENVELOPE_SEND;
        if (!message->awaited || message->kind == ENVELOPE_UNEXPECTED)
            continue;
        const gint32 peer = sends && message->peer < 0 ? find_receiver(builder, rank) : message->peer;
        const Communicator *communicator =
            wait_graph_communicator(builder->graph, state, message->communicator);
        if (peer >= 0 && (guint)peer < builder->graph->step->size)
            add_edge(builder, (guint)peer, sends ? EDGE_SEND : EDGE_RECEIVE, i);
        else if (peer == VALUE_ANY && communicator)
            add_edge(builder, join_set(builder, rank, communicator, NULL), EDGE_RECEIVE, i);
        else
            whole = FALSE;
    }
    return whole;
}

/* A collective on a GPU leaves its rank free until it waits for that GPU. Of one with no stack, only the
 * counts speak. */
static gboolean may_await_group(const Look *look)
{
    if (!look->stack || look->wait == WAIT_GPU)
        return TRUE;
    const CallKind kind = look->stack->call ? call_kind(look->stack->call) : CALL_WAIT;
    return look_waits_in_call(look) && !look->mpi && !look_waits_in_mpi(look) &&
           (kind == CALL_COLLECTIVE || kind == CALL_WAIT);
}

/* Returns whether the rank is ahead in some group. */
static gboolean add_groups(Builder *builder, const Rank *rank)
{
    const GroupState *state =
        builder->graph->groups && may_await_group(&rank->look) ? group_state_of(rank) : NULL;
    const Frame *call = rank->look.stack ? rank->look.stack->call : NULL;
    gboolean ahead = FALSE;
    for (guint i = 0; state && i < state->groups->len; i++) {
        const ProcessGroup *group = group_state_at(state, i);
        const GroupCounts *counts = g_hash_table_lookup(builder->graph->groups->known, group);
        if (!counts || group->count <= group_counts_lowest(counts)->count)
            continue;
        const Collective *next = process_group_collective(group, group_counts_lowest(counts)->count + 1);
        const char *name = next ? next->operation : call ? call->function : "a collective";
        add_edge(builder, join_set(builder, rank->number, &counts->group->communicator, name),
                 EDGE_COLLECTIVE, 0);
        builder->last->counts = counts;
        ahead = TRUE;
    }
    return ahead;
}

static void add_rank(Builder *builder, const Rank *rank)
{
    WaitGraph *graph = builder->graph;
    const Look *look = &rank->look;
    const guint before = graph->edges->len;
    if (look->state == RANK_STOPPED || look->marks & (MARK_FROZEN | MARK_CRASHED))
        return;
    const Rank *holder = look->holder_pid ? holder_of(builder, rank) : NULL;
    if (holder && holder != rank)
        add_edge(builder, holder->number, EDGE_PROCESS, 0);
    if (add_groups(builder, rank) || (look->state != RANK_UNKNOWN && !look_waits_in_call(look)))
        return;
    const MpiState *state = wait_graph_state(graph, rank->number);
    gboolean whole = TRUE;
    if (look->state == RANK_FINALIZED && look_waits_in_mpi(look)) {
        add_edge(builder, join_set(builder, rank->number, NULL, "MPI_Finalize"), EDGE_COLLECTIVE, 0);
    } else if (state && state->call) {
        const Communicator *communicator = wait_graph_communicator(graph, state, state->communicator);
        whole = add_messages(builder, rank->number, state);
        if (communicator && graph->edges->len == before)
            add_edge(builder, join_set(builder, rank->number, communicator, state->call), EDGE_COLLECTIVE, 0);
    }
    if (whole && graph->edges->len > before)
        return;
    add_edge(builder, rank->number, EDGE_UNKNOWN, 0);
    graph->has_unknown = TRUE;
}

/* The one that the set's ranks give, as far as they are known to; VALUE_ANY if they differ. */
static gint32 common_root(const WaitGraph *graph, const WaitSet *set)
{
    gint32 root = VALUE_UNKNOWN;
    RANKSET_FOREACH (rank, set->waiting) {
        const gint32 own = wait_graph_state(graph, rank)->root;
        if (own >= 0)
            root = root == VALUE_UNKNOWN || root == own ? own : VALUE_ANY;
    }
    return root;
}

/* A rank can leave such a call, or be busy elsewhere during it, before all have entered it. */
static gboolean lets_ranks_leave(const char *call)
{
    return collective_lets_ranks_leave(call) || word_listed(call, "MPI_Wait* MPI_Test*");
}

/* The one absent rank at which all the set's transfers end, if that waits too; else VALUE_UNKNOWN. */
static gint32 common_partner(const WaitGraph *graph, const WaitSet *set)
{
    gint32 found = VALUE_UNKNOWN;
    RANKSET_FOREACH (rank, set->waiting) {
        const gint32 partner = wait_graph_state(graph, rank)->partner;
        if (partner >= 0 && rankset_contains(set->waiting, (guint)partner))
            continue;
        if (partner < 0 || (found >= 0 && found != partner))
            return VALUE_UNKNOWN;
        found = partner;
    }
    const Rank *rank = found >= 0 && rankset_contains(set->awaited, (guint)found)
                           ? step_rank(graph->step, (guint)found)
                           : NULL;
    return rank && look_waits_in_call(&rank->look) ? found : VALUE_UNKNOWN;
}

static void find_absentees(const WaitGraph *graph, WaitSet *set)
{
    const gint32 root = lets_ranks_leave(set->call) ? common_root(graph, set) : VALUE_UNKNOWN;
    set->awaited = rankset_without(set->communicator->members, set->waiting);
    set->absent = rankset_count(set->awaited);
    gint32 only = set->absent > 1 && root != VALUE_ANY ? common_partner(graph, set) : VALUE_UNKNOWN;
    set->by_partner = only >= 0;
    /* A call that one rank makes alone, or that its root does not make, may be what is wrong. */
    if (only >= 0 && only != root && rankset_count(set->waiting) > 1)
        set->absent = 1;
    /* Between two groups, only the root has a part in its own. */
    if (set->communicator->remote && root >= 0 && rankset_contains(set->awaited, (guint)root) &&
        word_listed(set->call, "MPI_Bcast MPI_Scatter*")) {
        only = root;
        set->absent = 1;
    }
    if (only >= 0) {
        rankset_free(set->awaited);
        rankset_add(set->awaited = rankset_new(), (guint)only);
    }
    set->unsure = lets_ranks_leave(set->call) && (rankset_count(set->awaited) > 1 || root == VALUE_ANY);
    for (guint rank = rankset_first(set->awaited); rank < graph->step->size && !set->unsure;
         rank = rankset_next(set->awaited, rank)) {
        const Rank *absent = step_rank(graph->step, rank);
        const Frame *call = absent && absent->look.stack ? absent->look.stack->call : NULL;
        set->unsure = call && g_str_equal(call->function, set->call) && wait_graph_hides(graph, rank);
    }
}

static void add_members(const Builder *builder, WaitSet *set)
{
    const Step *step = builder->graph->step;
    if (!set->communicator) {
        set->awaited = rankset_new();
        for (guint number = 0; number < step->size; number++)
            if (!is_gone(step_rank(step, number)) && !rankset_contains(set->waiting, number))
                rankset_add(set->awaited, number);
    } else if (set->counts) {
        set->awaited = rankset_share(group_counts_lowest(set->counts)->ranks);
    } else if (set->call) {
        find_absentees(builder->graph, set);
    } else {
        set->awaited = rankset_share(set->communicator->members);
    }
    for (guint rank = rankset_first(set->awaited); rank < step->size; rank = rankset_next(set->awaited, rank))
        add_edge(builder, rank, EDGE_MEMBER, 0);
}

WaitGraph *wait_graph_new(const Step *step)
{
    WaitGraph *graph = g_new0(WaitGraph, 1);
    *graph =
        (WaitGraph){.step = step,
                    .starts = g_new(guint32, step->size + 1),
                    .edges = g_array_sized_new(FALSE, FALSE, sizeof(Edge), step->size + 1),
                    .sets = g_ptr_array_new_with_free_func(set_free),
                    .communicators = g_hash_table_new(communicator_hash, (GEqualFunc)communicator_equal)};
    graph->groups = group_table_new(step);
    Builder builder = {graph, g_hash_table_new(set_hash, set_equal)};
    for (guint number = 0; number < step->size; number++) {
        graph->starts[number] = graph->edges->len;
        if (!is_gone(step_rank(step, number)))
            add_rank(&builder, step_rank(step, number));
    }
    graph->nodes = step->size + graph->sets->len;
    graph->starts = g_renew(guint32, graph->starts, graph->nodes + 1);
    for (guint i = 0; i < graph->sets->len; i++) {
        graph->starts[step->size + i] = graph->edges->len;
        add_members(&builder, graph->sets->pdata[i]);
    }
    graph->starts[graph->nodes] = graph->edges->len;
    g_hash_table_unref(builder.sets);
    g_clear_pointer(&builder.processes, g_hash_table_unref);
    g_clear_pointer(&builder.receivers, g_hash_table_unref);
    return graph;
}

void wait_graph_free(WaitGraph *graph)
{
    if (!graph)
        return;
    g_hash_table_unref(graph->communicators);
    g_ptr_array_unref(graph->sets);
    group_table_free(graph->groups);
    g_array_unref(graph->edges);
    g_free(graph->starts);
    g_free(graph);
}

RankSet *wait_graph_behind(const WaitGraph *graph)
{
    g_autoptr(GPtrArray) sets = g_ptr_array_new();
    for (guint i = 0; i < graph->sets->len; i++) {
        const WaitSet *set = graph->sets->pdata[i];
        if (set->counts)
            g_ptr_array_add(sets, set->awaited);
    }
    g_autoptr(RankSet) awaited = rankset_new();
    rankset_add_sets(awaited, sets);
    RankSet *behind = rankset_new();
    RANKSET_FOREACH (rank, awaited)
        if (!wait_graph_collective(graph, rank))
            rankset_add(behind, rank);
    return behind;
}

void wait_graph_note_absences(const WaitGraph *graph, Verdict *verdict)
{
    for (guint i = 0; i < graph->sets->len; i++) {
        const WaitSet *set = graph->sets->pdata[i];
        if (set->call && !set->unsure)
            g_array_append_vals(verdict->absences,
                                &(Absence){rankset_share(set->waiting), rankset_share(set->awaited)}, 1);
    }
}
