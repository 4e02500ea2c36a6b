#include "backend/judge/tally.h"

enum {
    STILL_LOOKS_NEEDED = 3, /* however far apart looks are */
    STALE_SECONDS = 5,
    PATIENCE_WINDOWS = 10, /* the longest that a rank's past is held in its favour */
    GROUP_MARKS = MARK_ORPHAN | MARK_POLLING | MARK_DELEGATED | MARK_OPEN_WAIT | MARK_UNANSWERED |
                  MARK_CALLBACK | MARK_FROZEN | MARK_TICKING | MARK_FAINT | MARK_OUTSIDE,
};

typedef struct {
    Tally *tally;
    GHashTable *groups;
    Group *last;
    const Stack *last_class;
    CallKind last_call;
    Standing never_seen;
} Taker;

static guint group_hash(gconstpointer data)
{
    const Group *group = data;
    return g_direct_hash(group->class) + group->standing + 16U * group->wait + 509U * group->signs;
}

static gboolean group_equal(gconstpointer first, gconstpointer second)
{
    const Group *a = first;
    const Group *b = second;
    return a->class == b->class && a->standing == b->standing && a->wait == b->wait && a->marks == b->marks &&
           a->signs == b->signs && a->held == b->held;
}

static void group_free(gpointer data)
{
    rankset_free(((Group *)data)->ranks);
    g_free(data);
}

static int group_compare(gconstpointer first, gconstpointer second)
{
    const Group *a = *(Group *const *)first;
    const Group *b = *(Group *const *)second;
    if (a->standing != b->standing)
        return a->standing - b->standing;
    return (int)rankset_count(a->ranks) - (int)rankset_count(b->ranks);
}

static CallKind call_of(Taker *taker, const Rank *rank)
{
    const Stack *class = rank->look.stack ? rank->look.stack->class : NULL;
    if (class != taker->last_class) {
        taker->last_class = class;
        taker->last_call = class && class->call ? call_kind(class->call) : CALL_NONE;
    }
    if (taker->last_call == CALL_NONE && rank->look.marks & (MARK_POLLING | MARK_DELEGATED))
        return CALL_WAIT;
    return rank->look.marks & MARK_CALLBACK || taker->last_call == CALL_CLOCK ? CALL_NONE : taker->last_call;
}

static Standing posture(const Look *look, CallKind call)
{
    if (look->marks & MARK_CRASHED)
        return STANDING_CRASHED;
    if (look->state == RANK_STOPPED || look->marks & MARK_FROZEN)
        return STANDING_STOPPED;
    if (look->marks & MARK_LONG_SLEEP || (look->wait == WAIT_TERMINAL && !(look->marks & MARK_OUTSIDE)))
        return STANDING_SLEEPING;
    if (look->wait == WAIT_GPU)
        return STANDING_GPU;
    if (look->wait == WAIT_DISK || look->wait == WAIT_FILE_LOCK)
        return STANDING_BLOCKED;
    if (call != CALL_NONE)
        return STANDING_CALLING;
    if (look->wait == WAIT_SOCKET || look->wait == WAIT_POLL || look->marks & MARK_SHARED)
        return STANDING_PEER;
    return look->wait == WAIT_NONE || look->wait == WAIT_SLEEP ? STANDING_LOOPING : STANDING_BLOCKED;
}

/* A rank that moved only as the watch began may have been on its way into a hang. */
static gboolean moved_only_at_first(const Life *life, double window)
{
    return life->still_since - life->first_look < window / 2 &&
           (life->moves < 2 || life->last_look - life->still_since > window / 3);
}

static Standing standing_of_mover(const Rank *rank, double window, guint16 signs)
{
    if (moved_only_at_first(&rank->life, window))
        return STANDING_PENDING;
    return (signs & SIGNS_OF_PROGRESS) == 1 << SIGN_TRAFFIC ? STANDING_CARRYING : STANDING_WORKING;
}

static void place_live(Taker *taker, const Rank *rank, gboolean holder_counts, Group *key)
{
    const Life *life = &rank->life;
    const Tally *tally = taker->tally;
    const double window = tally->window;
    const double quiet = life->last_look - life->still_since;
    const gboolean still =
        life->still_until - life->still_since >= window && life->still_looks >= STILL_LOOKS_NEEDED;
    const gboolean hopeless = quiet >= (rank->look.stack ? 1.5 * window + 6 * life->gap : window) &&
                              (rank->look.stack || !(rank->look.marks & MARK_THOROUGH));
    if (rank->look.marks & MARK_DUMPING_CORE) {
        key->standing = STANDING_DUMPING;
    } else if (!life->looks || tally->now - life->last_look > STALE_SECONDS + 3 * MIN(life->gap, 60)) {
        key->standing = rank->host->contact == CONTACT_LIVE ? STANDING_PENDING : STANDING_UNSEEN;
    } else if (holder_counts && life_signs_since(life, life->last_look - window) & 1 << SIGN_HOLDER) {
        key->standing = STANDING_WORKING;
        key->signs = 1 << SIGN_HOLDER;
    } else if (still) {
        key->call = call_of(taker, rank);
        key->standing = posture(&rank->look, key->call);
        key->class = rank->look.stack ? rank->look.stack->class : NULL;
        key->wait = key->standing == STANDING_CALLING ? WAIT_NONE : rank->look.wait;
    } else if (hopeless) {
        key->standing = STANDING_BLIND;
    } else if (life->moves) {
        key->signs = life_signs_since(life, life->still_since - window) & SIGNS_OF_PROGRESS;
        key->standing = standing_of_mover(rank, window, key->signs);
    } else {
        key->standing = STANDING_PENDING;
    }
    key->marks = rank->look.marks & (still ? GROUP_MARKS : MARK_ORPHAN) & (key->held ? ~MARK_OUTSIDE : ~0);
    if (key->standing == STANDING_WORKING &&
        !(key->signs & 1 << SIGN_IO && call_of(taker, rank) == CALL_FILE))
        key->marks |= rank->look.marks & MARK_IN_CALL;
}

static void note_times(Tally *tally, const Rank *rank, Standing standing)
{
    const Life *life = &rank->life;
    if (!life->looks)
        return;
    tally->watched = MAX(tally->watched, tally->now - life->first_look);
    if (standing == STANDING_ABSENT)
        tally->last_end = MAX(tally->last_end, life->last_look);
    if (1 << standing & (IN_STILL | IN_SLEEPING)) {
        tally->still_for = MIN(tally->still_for, life->still_until - life->still_since);
        tally->pause = MIN(tally->pause, life->pause);
    }
    if (1 << standing & IN_STILL)
        tally->held_up_for = MIN(tally->held_up_for, life->still_until - life->still_since);
    tally->steady_movers += standing == STANDING_WORKING && life->moves > 1;
}

static void join(Taker *taker, const Group *key, guint number)
{
    if (!taker->last || !group_equal(taker->last, key))
        taker->last = g_hash_table_lookup(taker->groups, key);
    if (!taker->last) {
        taker->last = g_memdup2(key, sizeof *key);
        taker->last->ranks = rankset_new();
        g_hash_table_add(taker->groups, taker->last);
        g_ptr_array_add(taker->tally->groups, taker->last);
    }
    rankset_add(taker->last->ranks, number);
    taker->tally->counts[key->standing]++;
}

static void count_rank(Taker *taker, const Rank *rank)
{
    Tally *tally = taker->tally;
    if (!tally->graph && (rank->look.holder_pid || rank->look.mpi || group_state_of(rank))) {
        tally->graph = wait_graph_new(tally->step);
        tally->search = wait_search_new(tally->graph, ALL_EDGES);
    }
    Group key = {.first = rank, .held = rank->look.holder_pid && tally_holder(tally, rank->number)};
    if (rank_state_ended(rank->look.state))
        key.standing = STANDING_ABSENT;
    else if (rank->look.state == RANK_UNKNOWN)
        key.standing = STANDING_UNSEEN;
    else
        place_live(taker, rank, rank->look.holder_pid && !key.held, &key);
    note_times(tally, rank, key.standing);
    if (key.standing == STANDING_CALLING && !rank->look.mpi && !tally->lacks_mpi)
        tally->lacks_mpi = look_waits_in_mpi(&rank->look);
    join(taker, &key, rank->number);
}

/* A rank that was never seen is missing only if every node has told what it runs. */
static Standing standing_of_never_seen(const Job *job)
{
    for (guint i = 0; i < job->hosts->len; i++)
        if (((const Host *)job->hosts->pdata[i])->contact != CONTACT_LIVE)
            return STANDING_UNSEEN;
    return STANDING_ABSENT;
}

static void count_step(Taker *taker, const Step *step)
{
    for (guint number = 0; number < step->size; number++) {
        const Rank *rank = number < step->ranks->len ? step->ranks->pdata[number] : NULL;
        if (!rank)
            join(taker, &(Group){.standing = taker->never_seen}, number);
        else
            count_rank(taker, rank);
    }
    for (guint i = 0; i < step->duplicates->len; i++)
        if (!rank_state_ended(rank_state(step->duplicates->pdata[i])))
            count_rank(taker, step->duplicates->pdata[i]);
}

Tally *tally_take(const Step *step, double now, const JudgeLimits *limits)
{
    Tally *tally = g_new0(Tally, 1);
    *tally = (Tally){.step = step,
                     .now = now,
                     .window = limits->window,
                     .hung_for = limits->hung_for,
                     .nccl_after = limits->nccl_after,
                     .still_for = G_MAXFLOAT,
                     .held_up_for = G_MAXFLOAT,
                     .pause = G_MAXFLOAT};
    tally->groups = g_ptr_array_new_with_free_func(group_free);
    g_autoptr(GHashTable) groups = g_hash_table_new(group_hash, group_equal);
    Taker taker = {.tally = tally, .groups = groups, .never_seen = standing_of_never_seen(step->job)};
    count_step(&taker, step);
    g_ptr_array_sort(tally->groups, group_compare);
    if (!tally_count(tally, IN_STILL | IN_SLEEPING))
        tally->still_for = tally->pause = 0;
    tally->pause = MIN(tally->pause, PATIENCE_WINDOWS * limits->window / 2);
    return tally;
}

void tally_free(Tally *tally)
{
    g_ptr_array_unref(tally->groups);
    wait_search_free(tally->search);
    wait_graph_free(tally->graph);
    g_free(tally);
}

gboolean group_passes(const Group *group, Filter filter)
{
    return (!filter.standings || filter.standings & 1U << group->standing) &&
           (!filter.calls || filter.calls & 1U << group->call) &&
           (!filter.marks || (filter.marks & group->marks) == filter.marks) &&
           !(filter.without & group->marks);
}

guint tally_count(const Tally *tally, guint standings)
{
    guint count = 0;
    for (guint standing = 0; standing < STANDING_COUNT; standing++)
        count += standings & 1U << standing ? tally->counts[standing] : 0;
    return count;
}

guint tally_count_where(const Tally *tally, Filter filter)
{
    guint count = 0;
    for (guint i = 0; i < tally->groups->len; i++) {
        const Group *group = tally->groups->pdata[i];
        count += group_passes(group, filter) ? rankset_count(group->ranks) : 0;
    }
    return count;
}

RankSet *tally_ranks(const Tally *tally, Filter filter)
{
    g_autoptr(GPtrArray) sets = g_ptr_array_new();
    for (guint i = 0; i < tally->groups->len; i++)
        if (group_passes(tally->groups->pdata[i], filter))
            g_ptr_array_add(sets, ((const Group *)tally->groups->pdata[i])->ranks);
    RankSet *ranks = rankset_new();
    rankset_add_sets(ranks, sets);
    return ranks;
}

const Rank *tally_holder(const Tally *tally, guint rank)
{
    const Edge *edge = tally->graph ? wait_graph_edges(tally->graph, rank) : NULL;
    return edge && edge < wait_graph_edges(tally->graph, rank + 1) && edge->kind == EDGE_PROCESS
               ? step_rank(tally->step, edge->to)
               : NULL;
}

const Group *tally_largest(const Tally *tally, Filter filter)
{
    const Group *largest = NULL;
    for (guint i = 0; i < tally->groups->len; i++) {
        const Group *group = tally->groups->pdata[i];
        if (group_passes(group, filter) &&
            (!largest || rankset_count(group->ranks) > rankset_count(largest->ranks)))
            largest = group;
    }
    return largest;
}
