#include "backend/monitor/node_ranks.h"

#include "backend/protocol/protocol.h"

/* A rank whose launch has no step yet is in no step either, and belongs to its slot. Packed, as a
 * large job has millions. */
typedef struct __attribute__((packed, aligned(4))) {
    Rank *rank;
    guint launch; /* its id */
} Slot;

G_STATIC_ASSERT(PROTOCOL_SLOT_LIMIT - 1 <= G_MAXUINT16); /* see Rank.slot */

struct NodeRanks {
    const MonitorContext *context;
    const ReportUsers *users;
    Host *host;
    Slot *slots; /* not a GArray, whose spare room would add up over a large job */
    guint slot_count;
    GHashTable *launches; /* launch id -> NodeLaunch */
    /* What the agent before told of, until the next one says what is still there. */
    GPtrArray *former_ranks;
    GPtrArray *former_launches;
    GSList *shrunk; /* the scripts' steps of which this report has ended a rank */
};

static void slot_clear(Slot *slot)
{
    if (slot->rank && !slot->rank->step)
        rank_free(slot->rank);
    *slot = (Slot){0};
}

static void set_slot_count(NodeRanks *node_ranks, guint count)
{
    while (node_ranks->slot_count > count)
        slot_clear(&node_ranks->slots[--node_ranks->slot_count]);
    node_ranks->slots = g_renew(Slot, node_ranks->slots, count);
    while (node_ranks->slot_count < count)
        node_ranks->slots[node_ranks->slot_count++] = (Slot){0};
}

NodeRanks *node_ranks_new(const MonitorContext *context, const ReportUsers *users, Host *host)
{
    NodeRanks *node_ranks = g_new0(NodeRanks, 1);
    node_ranks->context = context;
    node_ranks->users = users;
    node_ranks->host = host;
    node_ranks->launches = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)node_launch_free);
    node_ranks->former_ranks = g_ptr_array_new();
    node_ranks->former_launches = g_ptr_array_new_with_free_func((GDestroyNotify)node_launch_free);
    return node_ranks;
}

void node_ranks_free(NodeRanks *node_ranks)
{
    set_slot_count(node_ranks, 0);
    g_hash_table_unref(node_ranks->launches);
    g_ptr_array_unref(node_ranks->former_ranks);
    g_ptr_array_unref(node_ranks->former_launches);
    g_slist_free(node_ranks->shrunk);
    g_free(node_ranks);
}

static NodeLaunch *launch_of(const NodeRanks *node_ranks, guint id)
{
    return g_hash_table_lookup(node_ranks->launches, GUINT_TO_POINTER(id));
}

/* An ended rank's place is taken over by its next process, on any node. The slot that still shows the old one
 * then has no rank. */
static inline Rank *rank_in(const NodeRanks *node_ranks, guint index)
{
    const Slot *slot = index < node_ranks->slot_count ? &node_ranks->slots[index] : NULL;
    Rank *rank = slot ? slot->rank : NULL;
    return rank && rank->host == node_ranks->host && rank->slot == index ? rank : NULL;
}

static void set_look(NodeRanks *node_ranks, Rank *rank, const Look *look)
{
    if (!rank->step) {
        look_assign(&rank->look, look);
        return;
    }
    if (rank->look.state != look->state)
        rank_changes_add(node_ranks->users->rank_changes, rank, look->state);
    rank_set_look(rank, look);
    if (rank->step->duplicates->len)
        step_promote_duplicate(rank->step, rank->number);
}

static void end_rank(NodeRanks *node_ranks, Rank *rank)
{
    const gboolean aborted =
        rank->look.state == RANK_ABORTED || rank->look.marks & (MARK_CRASHED | MARK_DUMPING_CORE);
    set_look(node_ranks, rank, &(Look){.state = aborted ? RANK_ABORTED : RANK_TERMINATED});
    g_clear_pointer(&rank->threads, g_array_unref);
    rank->cpu_percent = 0;
    rank->rss_kb = 0;
    if (rank->step && step_is_script(rank->step) && !g_slist_find(node_ranks->shrunk, rank->step))
        node_ranks->shrunk = g_slist_prepend(node_ranks->shrunk, rank->step);
}

static gboolean is_process(const Rank *rank, guint number, const ProcessId *process)
{
    return rank && rank->number == number && rank->pid == process->pid &&
           rank->start_time == process->start_time;
}

static Rank *find_process(const Step *step, guint number, const ProcessId *process)
{
    Rank *rank = step_rank(step, number);
    for (guint i = 0; !is_process(rank, number, process) && i < step->duplicates->len; i++)
        rank = step->duplicates->pdata[i];
    return is_process(rank, number, process) ? rank : NULL;
}

static Rank *place_rank(NodeRanks *node_ranks, Step *step, guint number, const ProcessId *process)
{
    Rank *rank = step ? find_process(step, number, process) : NULL;
    if (rank && rank->host == node_ranks->host)
        return rank;
    /* The very same process on another host means one machine under two names: it is counted once. */
    rank = step && !rank ? step_add_rank(step, number, node_ranks->host) : g_new0(Rank, 1);
    rank->host = node_ranks->host;
    rank->number = number;
    rank->pid = process->pid;
    rank->start_time = process->start_time;
    if (rank->step && step_live_ranks(step) == 1)
        context_replan(node_ranks->context);
    return rank;
}

static void move_into_step(const NodeLaunch *local, gpointer data)
{
    NodeRanks *node_ranks = data;
    for (guint i = 0; i < node_ranks->slot_count; i++) {
        Rank *waiting = rank_in(node_ranks, i);
        if (!waiting || waiting->step || launch_of(node_ranks, node_ranks->slots[i].launch) != local)
            continue;
        Rank *rank = place_rank(node_ranks, local->step, waiting->number,
                                &(ProcessId){waiting->pid, waiting->start_time});
        interned_set(&rank->program, waiting->program);
        interned_set(&rank->cpus, waiting->cpus);
        rank->cpu_percent = waiting->cpu_percent;
        rank->rss_kb = waiting->rss_kb;
        rank->thread_count = waiting->thread_count;
        set_look(node_ranks, rank, &waiting->look);
        rank_free(waiting);
        node_ranks->slots[i].rank = rank;
        rank->slot = i;
    }
}

static void end_former_ranks(NodeRanks *node_ranks, const GArray *rows)
{
    if (node_ranks->former_ranks->len == 0)
        return;
    g_autoptr(GHashTable) by_pid = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < rows->len; i++) {
        RankRow *row = &g_array_index(rows, RankRow, i);
        g_hash_table_insert(by_pid, GINT_TO_POINTER(row->process.pid), row);
    }
    for (guint i = 0; i < node_ranks->former_ranks->len; i++) {
        Rank *rank = node_ranks->former_ranks->pdata[i];
        const RankRow *row = g_hash_table_lookup(by_pid, GINT_TO_POINTER(rank->pid));
        if (rank->host == node_ranks->host && (!row || row->process.start_time != rank->start_time))
            end_rank(node_ranks, rank);
    }
    g_ptr_array_set_size(node_ranks->former_ranks, 0);
}

static void empty_slot(NodeRanks *node_ranks, guint index)
{
    Rank *rank = rank_in(node_ranks, index);
    if (rank)
        end_rank(node_ranks, rank);
    if (index < node_ranks->slot_count)
        slot_clear(&node_ranks->slots[index]);
}

static void apply_launches(NodeRanks *node_ranks, const Message *report)
{
    for (guint i = 0; i < report->launches->len; i++) {
        LaunchRow *row = &g_array_index(report->launches, LaunchRow, i);
        NodeLaunch *local = launch_of(node_ranks, row->id);
        if (!local) {
            local =
                node_launch_new(node_ranks->users->launches, node_ranks->host, move_into_step, node_ranks);
            g_hash_table_insert(node_ranks->launches, GUINT_TO_POINTER(row->id), local);
        }
        node_launch_update(local, g_steal_pointer(&row->launch));
    }
    for (guint i = 0; i < report->ended->len; i++) {
        const guint id = g_array_index(report->ended, guint, i);
        const gboolean known = launch_of(node_ranks, id) != NULL;
        for (guint slot = 0; known && slot < node_ranks->slot_count; slot++)
            if (node_ranks->slots[slot].launch == id)
                empty_slot(node_ranks, slot);
        g_hash_table_remove(node_ranks->launches, GUINT_TO_POINTER(id));
    }
    g_ptr_array_set_size(node_ranks->former_launches, 0);
}

static gboolean apply_ranks(NodeRanks *node_ranks, const GArray *rows)
{
    guint needed = 0;
    for (guint i = 0; i < rows->len; i++)
        needed = MAX(needed, g_array_index(rows, RankRow, i).slot + 1);
    if (needed > node_ranks->slot_count)
        set_slot_count(node_ranks, needed);
    const NodeLaunch *local = NULL;
    g_autoptr(GRefString) program = NULL;
    for (guint i = 0; i < rows->len; i++) {
        const RankRow *row = &g_array_index(rows, RankRow, i);
        if (i == 0 || row->launch != row[-1].launch)
            local = launch_of(node_ranks, row->launch);
        if (!local)
            return FALSE;
        Rank *rank = rank_in(node_ranks, row->slot);
        if (!is_process(rank, row->number, &row->process)) {
            empty_slot(node_ranks, row->slot);
            rank = place_rank(node_ranks, local->step, row->number, &row->process);
            node_ranks->slots[row->slot] = (Slot){rank, row->launch};
            rank->slot = row->slot;
        }
        if (i == 0 || row->program != row[-1].program)
            interned_set(&program, row->program);
        interned_share(&rank->program, program);
        interned_set(&rank->cpus, row->cpus);
    }
    return TRUE;
}

static void apply_looks(NodeRanks *node_ranks, const LookRow *row)
{
    guint count = 0;
    const RankRange *ranges = rankset_ranges(row->slots, &count);
    for (guint i = 0; i < count; i++) {
        for (guint slot = ranges[i].first; slot <= ranges[i].last; slot++) {
            Rank *rank = rank_in(node_ranks, slot);
            if (rank)
                set_look(node_ranks, rank, &row->look);
        }
    }
}

static void apply_samples(NodeRanks *node_ranks, const Message *report)
{
    for (guint i = 0; i < report->usage->len; i++) {
        const UsageRow *row = &g_array_index(report->usage, UsageRow, i);
        Rank *rank = rank_in(node_ranks, row->slot);
        if (!rank)
            continue;
        rank->cpu_percent = (guint16)MIN(row->cpu_percent, G_MAXUINT16);
        rank->thread_count = (guint16)MIN(row->thread_count, G_MAXUINT16);
        rank->rss_kb = row->rss_kb;
    }
    for (guint i = 0; i < report->looks->len; i++)
        apply_looks(node_ranks, &g_array_index(report->looks, LookRow, i));
    for (guint i = 0; i < report->thread_lists->len; i++) {
        ThreadsRow *row = &g_array_index(report->thread_lists, ThreadsRow, i);
        Rank *rank = rank_in(node_ranks, row->slot);
        if (!rank)
            continue;
        g_clear_pointer(&rank->threads, g_array_unref);
        rank->threads = g_steal_pointer(&row->threads);
    }
}

/* A report leaves out what did not change, so it is a look at every rank of the node. */
static void record_look(NodeRanks *node_ranks, guint serial)
{
    const Step *step = NULL;
    gboolean judged = FALSE;
    gboolean first = FALSE;
    for (guint i = 0; i < node_ranks->slot_count; i++) {
        Rank *rank = rank_in(node_ranks, i);
        if (!rank || !rank->step)
            continue;
        if (rank->step != step) {
            step = rank->step;
            judged = verdicts_count_report(node_ranks->users->verdicts, step, serial);
            rank->step->revision++;
        }
        memmove(rank->cpu_history, rank->cpu_history + 1, CPU_HISTORY_LENGTH - 1);
        rank->cpu_history[CPU_HISTORY_LENGTH - 1] = (guint8)MIN(rank->cpu_percent, 100);
        first |= judged && rank->life.looks == 0;
        rank->life.asking = step->nccl && rank->life.last_look < step->nccl->busy_until;
        if (judged)
            life_record(&rank->life, &rank->look, node_ranks->host->heard_at);
    }
    if (first)
        verdicts_note_first_look(node_ranks->users->verdicts);
}

static void pass_on_observations(const NodeRanks *node_ranks, const GArray *rows)
{
    const Interest *interest = &node_ranks->context->interest;
    for (guint i = 0; interest->observed && i < rows->len; i++) {
        const ObservationRow *row = &g_array_index(rows, ObservationRow, i);
        const Rank *rank = rank_in(node_ranks, row->slot);
        if (rank && rank->step && rank->step->job == interest->job)
            interest->observed(rank, row->observation, interest->data);
    }
}

gboolean node_ranks_apply(NodeRanks *node_ranks, Message *report)
{
    if (g_hash_table_size(node_ranks->launches) + report->launches->len > 2 * PROTOCOL_LAUNCH_LIMIT)
        return FALSE;
    end_former_ranks(node_ranks, report->ranks);
    for (guint i = 0; i < report->gone->len; i++)
        empty_slot(node_ranks, g_array_index(report->gone, guint, i));
    apply_launches(node_ranks, report);
    if (!apply_ranks(node_ranks, report->ranks))
        return FALSE;
    g_slist_free_full(g_steal_pointer(&node_ranks->shrunk), (GDestroyNotify)step_trim);
    apply_samples(node_ranks, report);
    record_look(node_ranks, report->id);
    pass_on_observations(node_ranks, report->observations);
    return TRUE;
}

void node_ranks_take_detail(NodeRanks *node_ranks, Message *message)
{
    /* One process can be a rank of its job and, as "pid:N", of a job of its own. */
    for (guint i = 0; i < node_ranks->slot_count && (message->detail || message->variables); i++) {
        Rank *rank = rank_in(node_ranks, i);
        if (!rank || !rank->step || (guint)rank->pid != message->id)
            continue;
        const Job *focus = node_ranks->context->interest.job;
        if (focus && rank->step->job != focus)
            continue;
        rank->step->revision++;
        if (message->variables) {
            rank_variables_free(rank->variables);
            rank->variables = g_steal_pointer(&message->variables);
            return;
        }
        rank_detail_free(rank->detail);
        rank->detail = g_steal_pointer(&message->detail);
        g_clear_pointer(&rank->threads, g_array_unref);
        rank->threads = g_steal_pointer(&message->threads);
    }
}

static gboolean retire_launch(G_GNUC_UNUSED gpointer id, gpointer local, gpointer former)
{
    g_ptr_array_add(former, local);
    return TRUE;
}

void node_ranks_lose(NodeRanks *node_ranks, gboolean notable)
{
    for (guint i = 0; i < node_ranks->slot_count; i++) {
        Rank *rank = rank_in(node_ranks, i);
        if (!rank || !rank->step || rank_state_ended(rank->look.state))
            continue;
        Look stale = rank->look;
        stale.state = RANK_UNKNOWN;
        stale.moved = 0;
        if (notable)
            set_look(node_ranks, rank, &stale);
        else
            rank_set_look(rank, &stale);
        rank->life = (Life){0};
        g_ptr_array_add(node_ranks->former_ranks, rank);
    }
    set_slot_count(node_ranks, 0);
    g_hash_table_foreach_steal(node_ranks->launches, retire_launch, node_ranks->former_launches);
}
