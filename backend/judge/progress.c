/* A process whose main thread moves costs one fingerprint. Only one that seems still gets a closer look. */
#include "backend/judge/progress.h"

#include "backend/judge/stillness.h"
#include "backend/judge/wait_words.h"

enum {
    CLOSE_CHILDREN = 16,
    CLOSE_GENERATIONS = 3,
    BUSY_PERCENT = 3,
    BUSY_BYTES = 16 * 1024,
    CLOCK_TICK_MS = 10,
};

/* Of a process and its descendants. */
typedef struct {
    gint64 id;
    gint64 cpu_ms;
    gint64 bytes;
    gint64 time; /* 0 before the first reading */
} Effort;

struct ProcessHistory {
    ThreadTable *table;
    Wants wants;
    guint64 collectives; /* that it had begun at the last look with counts */
    /* These are dropped when it moves. */
    Stillness *stillness;
    GHashTable *children; /* pid -> ProcessHistory */
    Effort holder;
    /* A child's own. */
    guint generation; /* 0 for a rank, 1 for its child */
    gint64 start_time;
    Effort effort;
    Look look;
    char *words; /* NULL unless it is looked at closely */
};

ProcessHistory *process_history_new(void)
{
    ProcessHistory *history = g_new0(ProcessHistory, 1);
    history->table = thread_table_new();
    history->wants.whole = g_array_new(FALSE, FALSE, sizeof(gint32));
    return history;
}

static void end_stillness(ProcessHistory *history)
{
    g_clear_pointer(&history->stillness, g_free);
    g_clear_pointer(&history->children, g_hash_table_unref);
    history->holder = (Effort){0};
    history->wants.closer = FALSE;
}

void process_history_free(ProcessHistory *history)
{
    end_stillness(history);
    thread_table_free(history->table);
    g_array_unref(history->wants.whole);
    look_clear(&history->look);
    g_free(history->words);
    g_free(history);
}

const Wants *process_history_wants(const ProcessHistory *history)
{
    return &history->wants;
}

gint32 process_history_lead(const ProcessHistory *history)
{
    return history->table->lead ? history->table->lead->tid : 0;
}

/* A single tick may be charged to a process that only woke. */
static gboolean is_busy(Effort *effort, Effort now)
{
    const Effort before = *effort;
    *effort = now;
    return before.time && before.id == now.id &&
           (now.cpu_ms - before.cpu_ms >
                MAX(CLOCK_TICK_MS, (now.time - before.time) / 1000 * BUSY_PERCENT / 100) ||
            now.bytes - before.bytes >= BUSY_BYTES);
}

static void look_closely(ProcessHistory *child, Observation *seen)
{
    observation_capture(seen, &child->wants);
    look_clear(&child->look);
    process_history_compare(child, seen, &child->look);
    g_clear_pointer(&child->words, g_free);
    if (seen->threads->len == 0)
        return;
    child->look.state = child->table->first->state == 'T' ? RANK_STOPPED : RANK_RUNNING;
    child->words = wait_words_of_child(seen, &child->look);
}

/* Returns whether a child has begun or ended. */
static gboolean list_children(ProcessHistory *history, Observation *process)
{
    g_autoptr(GHashTable) before = g_steal_pointer(&history->children);
    history->children = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)process_history_free);
    gboolean begun = FALSE;
    for (guint i = 0; observation_has(process, FACT_CHILD_COUNT) && i < process->children->len; i++) {
        gpointer pid = GINT_TO_POINTER(observation_number(process->children->pdata[i], FACT_ID));
        const gint64 start_time = observation_number(process->children->pdata[i], FACT_START_TIME);
        ProcessHistory *child = before ? g_hash_table_lookup(before, pid) : NULL;
        const gboolean known = child && child->start_time == start_time && g_hash_table_steal(before, pid);
        begun |= !known;
        child = known ? child : process_history_new();
        child->generation = history->generation + 1;
        child->start_time = start_time;
        g_hash_table_insert(history->children, pid, child);
    }
    return before && (begun || g_hash_table_size(before));
}

/* Children that its wait cannot end at count by their processor time alone. Returns whether it was thorough.
 */
static gboolean weigh_children(ProcessHistory *history, gboolean may_be_awaited, Look *look)
{
    Observation *process = history->table->process;
    gboolean moved = list_children(history, process) && may_be_awaited;
    gboolean thorough = TRUE;
    for (guint i = 0; observation_has(process, FACT_CHILD_COUNT) && i < process->children->len && !moved;
         i++) {
        Observation *seen = process->children->pdata[i];
        ProcessHistory *child =
            g_hash_table_lookup(history->children, GINT_TO_POINTER(observation_number(seen, FACT_ID)));
        if (!may_be_awaited || i >= CLOSE_CHILDREN || history->generation >= CLOSE_GENERATIONS) {
            moved = is_busy(&child->effort, (Effort){0, observation_number(seen, FACT_FAMILY_CPU),
                                                     observation_number(seen, FACT_FAMILY_BYTES),
                                                     observation_number(seen, FACT_TIME)});
            continue;
        }
        look_closely(child, seen);
        moved = child->look.moved != 0;
        thorough &= (child->look.marks & MARK_THOROUGH) != 0;
        look->marks |=
            child->look.state == RANK_STOPPED ? 0 : child->look.marks & (MARK_LONG_SLEEP | MARK_FAINT);
    }
    look->moved |= moved << SIGN_CHILDREN;
    return thorough;
}

static gboolean weigh_relatives(ProcessHistory *history, Look *look)
{
    const ThreadHistory *lead = history->table->lead;
    const Wait *wait = &lead->wait;
    const gboolean independent = position_is_in_call(&lead->position) || wait->kind == WAIT_DISK ||
                                 wait->kind == WAIT_FILE_LOCK ||
                                 (wait->kind == WAIT_FUTEX && wait->target && !wait->shared);
    const gboolean thorough = weigh_children(history, !independent, look);
    if (!look->holder_pid || (!independent && observation_number(lead->seen, FACT_HOLDER_BELOW)))
        return thorough;
    const Effort effort = {look->holder_pid, observation_number(lead->seen, FACT_HOLDER_CPU),
                           observation_number(lead->seen, FACT_HOLDER_BYTES),
                           observation_number(history->table->process, FACT_TIME)};
    look->moved |= is_busy(&history->holder, effort) << SIGN_HOLDER;
    return thorough;
}

/* Idle workers listen for work; the one that does anything else is the likelier cause. */
static int likelihood(const ProcessHistory *child, gboolean wanted)
{
    const WaitKind wait = child->look.wait;
    if (!child->words)
        return 0;
    if (wanted || child->look.marks & MARK_LONG_SLEEP)
        return 5;
    if (child->look.marks & MARK_OUTSIDE)
        return 2;
    return wait == WAIT_PIPE || wait == WAIT_POLL || wait == WAIT_SOCKET ? 1
           : child->look.marks & MARK_SHARED                             ? 3
                                                                         : 4;
}

/* The child that the lead's wait most likely ends at, or NULL. */
static const ProcessHistory *awaited_child(const ProcessHistory *history, const Look *look)
{
    const ThreadHistory *lead = history->table->lead;
    const Wait *wait = &lead->wait;
    const gboolean may_be_child =
        wait->kind == WAIT_CHILD || wait->kind == WAIT_POLL || look->marks & MARK_LONG_SLEEP ||
        (wait->kind == WAIT_FUTEX && !wait->target) ||
        ((wait->kind == WAIT_PIPE || wait->kind == WAIT_SOCKET) && look->holder_pid);
    if (!history->children || !may_be_child || wait->kind == WAIT_SLEEP ||
        (look->holder_pid && !observation_number(lead->seen, FACT_HOLDER_BELOW)))
        return NULL;
    const ProcessHistory *best = NULL;
    int most = 0;
    GHashTableIter all;
    gpointer pid = NULL;
    gpointer child = NULL;
    for (g_hash_table_iter_init(&all, history->children); g_hash_table_iter_next(&all, &pid, &child);) {
        const int likely =
            likelihood(child, wait->kind == WAIT_CHILD && GPOINTER_TO_INT(pid) == wait->target);
        best = likely > most ? child : best;
        most = MAX(most, likely);
    }
    return best;
}

/* How a communication library passes the time is its own affair. */
static gboolean wait_matters(const ThreadHistory *lead)
{
    const WaitKind kind = lead->wait.kind;
    return !position_is_in_call(&lead->position) || kind == WAIT_DISK || kind == WAIT_FILE_LOCK ||
           kind == WAIT_GPU;
}

/* The launcher, at the other end of the standard streams, only passes things on. */
static gint32 holder_of(const ThreadTable *table)
{
    const gint64 holder = observation_number(table->lead->seen, FACT_HOLDER);
    const gboolean own = holder == observation_number(table->process, FACT_ID);
    return own || observation_number(table->lead->seen, FACT_HOLDER_ABOVE)
               ? 0
               : (gint32)CLAMP(holder, 0, G_MAXINT32);
}

/* Whether another program is at the other end is known only where that is on the node. Where it is a rank,
 * the verdict finds out. */
static gboolean waits_on_foreign_socket(const ThreadHistory *lead, const Look *look)
{
    if (look->wait != WAIT_SOCKET || observation_number(lead->seen, FACT_HOLDER_BELOW))
        return FALSE;
    return look->holder_pid ||
           (observation_has(lead->seen, FACT_SOCKET_LOCAL) && !observation_has(lead->seen, FACT_HOLDER));
}

/* What the lead itself waits for, or NULL. Marks the look if that lies outside the job. */
static char *follow_lead(const ProcessHistory *history, Look *look)
{
    const ThreadHistory *lead = history->table->lead;
    if (!wait_matters(lead))
        return NULL;
    gboolean is_lock = FALSE;
    char *words = wait_words_of_prompt(lead);
    if (!words && history->stillness && stillness_follows_loop(history->stillness))
        words = wait_words_of_turn(lead, &is_lock);
    /* A child, such as ssh, that listens to a connection of its own. */
    if (!words && history->stillness && history->generation && lead->wait.kind == WAIT_POLL &&
        observation_has(history->table->process, FACT_TCP_OWN_REMOTE))
        words = g_strconcat("its connection to ",
                            observation_text(history->table->process, FACT_TCP_OWN_REMOTE), NULL);
    look->marks |= (words && !is_lock) || waits_on_foreign_socket(lead, look) ? MARK_OUTSIDE : 0;
    return words ? words : wait_words_of_object(lead);
}

/* Idle workers look alike, and naming one would accuse it. The caller frees. */
static char *describe_child(const ProcessHistory *history, const ProcessHistory *child, const Look *look)
{
    const guint count = g_hash_table_size(history->children);
    const int likely = likelihood(child, FALSE);
    const gboolean idle =
        history->table->lead->wait.kind == WAIT_FUTEX && !look->moved && (likely == 1 || likely == 3);
    return idle && count > 1 ? g_strdup_printf("one of its %u children, which all wait too", count)
                             : g_strdup(child->words);
}

static void describe_wait(const ProcessHistory *history, Look *look)
{
    g_autofree char *own = follow_lead(history, look);
    const ProcessHistory *child = look->marks & MARK_OUTSIDE ? NULL : awaited_child(history, look);
    if (child && wait_matters(history->table->lead) && look->wait != WAIT_FUTEX)
        look->marks |= child->look.marks & MARK_OUTSIDE;
    g_autofree char *chain = wait_words_of_chain(history->table);
    g_autofree char *end = child ? describe_child(history, child, look) : g_steal_pointer(&own);
    g_autofree char *both = chain && end ? g_strconcat(chain, ", waiting for ", end, NULL) : NULL;
    interned_set(&look->wait_detail, both ? both : chain ? chain : end);
}

static guint16 marks_of_threads(const ThreadTable *table)
{
    const ThreadHistory *first = table->first;
    const ThreadHistory *lead = table->lead;
    const gboolean runs = first->position.kind != POSITION_UNREAD && first->state == 'R';
    guint16 marks = !runs && observation_number(table->process, FACT_DUMPING_CORE) ? MARK_DUMPING_CORE : 0;
    for (guint i = 0; i < table->threads->len; i++)
        marks |= observation_number(((ThreadHistory *)table->threads->pdata[i])->seen, FACT_FATAL_SIGNAL)
                     ? MARK_CRASHED
                     : 0;
    return marks | (lead != first && position_is_in_call(&lead->position) ? MARK_DELEGATED : 0) |
           (wait_matters(lead) || lead->position.kind == POSITION_POLL ? 0 : MARK_IN_CALL) |
           (first->position.callback ? MARK_CALLBACK : 0) | (lead->wait.shared ? MARK_SHARED : 0) |
           (observation_number(first->seen, FACT_FROZEN) ? MARK_FROZEN : 0);
}

static RankState state_in(const Stack *stack)
{
    const CallKind kind = stack && stack->call ? call_kind(stack->call) : CALL_NONE;
    return kind == CALL_INIT ? RANK_INIT : kind == CALL_FINALIZE ? RANK_FINALIZED : RANK_RUNNING;
}

/* Returns whether there are threads to go by. */
static gboolean take_in(ProcessHistory *history, Observation *observation, Look *look)
{
    const ThreadTable *table = history->table;
    if (observation_number(observation, FACT_MEMORY_LOCKED)) {
        look->wait = g_strcmp0(observation_text(observation, FACT_STATE), "D") == 0 ? WAIT_DISK : WAIT_OTHER;
        look->marks |=
            look->wait == WAIT_DISK && !observation_number(observation, FACT_CPU_PERCENT) ? MARK_THOROUGH : 0;
    }
    if (!thread_table_see(history->table, observation))
        return FALSE;
    look->stack = stack_ref(table->first->seen->stack);
    look->state = look->state == RANK_RUNNING ? state_in(look->stack) : look->state;
    look->marks |= marks_of_threads(table);
    const WaitKind wait = wait_matters(table->lead) ? table->lead->wait.kind : WAIT_NONE;
    look->wait = wait == WAIT_NONE && table->chain->len > 1 ? WAIT_THREAD : wait;
    look->holder_pid = wait != WAIT_NONE ? holder_of(table) : 0;
    return TRUE;
}

/* Stopping a thread makes it look as if it had run, so only those that carry the verdict are stopped. */
static void want_registers(ProcessHistory *history)
{
    const ThreadTable *table = history->table;
    const gboolean open = thread_table_wait_is_open(table);
    g_array_set_size(history->wants.whole, 0);
    for (guint i = 0; i < table->threads->len; i++) {
        const ThreadHistory *thread = table->threads->pdata[i];
        if (thread->wants_registers && thread->state != 'T' &&
            (thread == table->lead ||
             (thread->position.own && (open || thread->position.kind == POSITION_RUNNING))))
            g_array_append_val(history->wants.whole, thread->tid);
    }
}

static void look_for_progress(ProcessHistory *history, Look *look)
{
    const ThreadTable *table = history->table;
    const ThreadHistory *first = table->first;
    const gint64 now = observation_number(table->process, FACT_TIME);
    for (guint i = 0; i < table->threads->len; i++)
        thread_history_compare(table->threads->pdata[i], now);
    want_registers(history);
    const guint64 collectives = look->groups ? group_state_total(look->groups) : history->collectives;
    look->moved |= (history->collectives && collectives != history->collectives) << SIGN_TRAFFIC;
    history->collectives = collectives;
    if (first->motion == MOTION_MOVED) {
        look->moved |= 1 << SIGN_STACK;
        end_stillness(history);
        return;
    }
    const gboolean may_be_computing =
        first->motion == MOTION_UNSURE && first->position.kind == POSITION_RUNNING && !first->lacks_registers;
    if (!history->stillness && (first->looks < 2 || may_be_computing))
        return;
    if (!history->stillness)
        history->stillness = stillness_new(now);
    history->wants.closer = TRUE;
    stillness_weigh_counters(history->stillness, table, look);
    stillness_weigh_rest(history->stillness, look->moved || weigh_relatives(history, look));
}

void process_history_see(ProcessHistory *history, Observation *observation, Look *look)
{
    end_stillness(history);
    g_array_set_size(history->wants.whole, 0);
    if (take_in(history, observation, look))
        describe_wait(history, look);
}

void process_history_compare(ProcessHistory *history, Observation *observation, Look *look)
{
    if (!take_in(history, observation, look))
        return;
    look_for_progress(history, look);
    describe_wait(history, look);
}
