#include "backend/monitor/ledger.h"

#include "backend/monitor/rank_changes.h"
#include "backend/monitor/verdicts.h"
#include "backend/protocol/protocol.h"

/* A rank whose sighting has no step yet is in no step either, and belongs to its slot. */
typedef struct {
    Rank *rank;
    Sighting *sighting;
    ProcessId process;
} Slot;

struct Ledger {
    Monitor *monitor;
    Host *host;
    GArray *slots;
    GHashTable *sightings; /* launch id -> Sighting */
    /* What the agent before told of, until the next one says what is still there. */
    GPtrArray *former_ranks;
    GPtrArray *former_sightings;
};

static void slot_clear(gpointer data)
{
    Slot *slot = data;
    if (slot->rank && !slot->rank->step)
        rank_free(slot->rank);
    *slot = (Slot){0};
}

Ledger *ledger_new(Monitor *monitor, Host *host)
{
    Ledger *ledger = g_new0(Ledger, 1);
    ledger->monitor = monitor;
    ledger->host = host;
    ledger->slots = g_array_new(FALSE, TRUE, sizeof(Slot));
    g_array_set_clear_func(ledger->slots, slot_clear);
    ledger->sightings = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)sighting_free);
    ledger->former_ranks = g_ptr_array_new();
    ledger->former_sightings = g_ptr_array_new_with_free_func((GDestroyNotify)sighting_free);
    return ledger;
}

void ledger_free(Ledger *ledger)
{
    g_array_unref(ledger->slots);
    g_hash_table_unref(ledger->sightings);
    g_ptr_array_unref(ledger->former_ranks);
    g_ptr_array_unref(ledger->former_sightings);
    g_free(ledger);
}

static Slot *slot_at(const Ledger *ledger, guint index)
{
    return &g_array_index(ledger->slots, Slot, index);
}

/* An ended rank's place is taken over by its next process, on any node. The slot that still shows the old one
 * then has no rank. */
static Rank *rank_in(const Ledger *ledger, guint index)
{
    const Slot *slot = index < ledger->slots->len ? slot_at(ledger, index) : NULL;
    Rank *rank = slot ? slot->rank : NULL;
    return rank && rank->host == ledger->host && rank->pid == slot->process.pid &&
                   rank->start_time == slot->process.start_time
               ? rank
               : NULL;
}

static void set_look(Ledger *ledger, Rank *rank, const Look *look)
{
    if (!rank->step) {
        look_assign(&rank->look, look);
        return;
    }
    if (rank->look.state != look->state)
        rank_changes_add(ledger->monitor->rank_changes, rank, look->state);
    rank_set_look(rank, look);
    step_promote_duplicate(rank->step, rank->number);
}

static void end_rank(Ledger *ledger, Rank *rank)
{
    const gboolean aborted =
        rank->look.state == RANK_ABORTED || rank->look.marks & (MARK_CRASHED | MARK_DUMPING_CORE);
    set_look(ledger, rank, &(Look){.state = aborted ? RANK_ABORTED : RANK_TERMINATED});
    g_clear_pointer(&rank->threads, g_array_unref);
    rank->cpu_percent = 0;
    rank->rss_kb = 0;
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

static Rank *place_rank(Ledger *ledger, Step *step, guint number, const ProcessId *process)
{
    Rank *rank = step ? find_process(step, number, process) : NULL;
    if (rank && rank->host == ledger->host)
        return rank;
    /* The very same process on another host means one machine under two names: it is counted once. */
    rank = step && !rank ? step_add_rank(step, number, ledger->host) : g_new0(Rank, 1);
    rank->host = ledger->host;
    rank->number = number;
    rank->pid = process->pid;
    rank->start_time = process->start_time;
    if (rank->step && step_live_ranks(step) == 1)
        monitor_replan(ledger->monitor);
    return rank;
}

void ledger_move_in(Ledger *ledger, const Sighting *sighting)
{
    for (guint i = 0; i < ledger->slots->len; i++) {
        Rank *waiting = rank_in(ledger, i);
        if (slot_at(ledger, i)->sighting != sighting || !waiting || waiting->step)
            continue;
        Rank *rank = place_rank(ledger, sighting->step, waiting->number,
                                &(ProcessId){waiting->pid, waiting->start_time});
        interned_set(&rank->program, waiting->program);
        interned_set(&rank->cpus, waiting->cpus);
        rank->cpu_percent = waiting->cpu_percent;
        rank->rss_kb = waiting->rss_kb;
        rank->thread_count = waiting->thread_count;
        set_look(ledger, rank, &waiting->look);
        rank_free(waiting);
        slot_at(ledger, i)->rank = rank;
    }
}

static void end_former_ranks(Ledger *ledger, const GArray *rows)
{
    if (ledger->former_ranks->len == 0)
        return;
    g_autoptr(GHashTable) by_pid = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < rows->len; i++) {
        RankRow *row = &g_array_index(rows, RankRow, i);
        g_hash_table_insert(by_pid, GINT_TO_POINTER(row->process.pid), row);
    }
    for (guint i = 0; i < ledger->former_ranks->len; i++) {
        Rank *rank = ledger->former_ranks->pdata[i];
        const RankRow *row = g_hash_table_lookup(by_pid, GINT_TO_POINTER(rank->pid));
        if (rank->host == ledger->host && (!row || row->process.start_time != rank->start_time))
            end_rank(ledger, rank);
    }
    g_ptr_array_set_size(ledger->former_ranks, 0);
}

static void empty_slot(Ledger *ledger, guint index)
{
    Rank *rank = rank_in(ledger, index);
    if (rank)
        end_rank(ledger, rank);
    if (index < ledger->slots->len)
        slot_clear(slot_at(ledger, index));
}

static void apply_launches(Ledger *ledger, const Message *report)
{
    for (guint i = 0; i < report->launches->len; i++) {
        LaunchRow *row = &g_array_index(report->launches, LaunchRow, i);
        Sighting *sighting = g_hash_table_lookup(ledger->sightings, GUINT_TO_POINTER(row->id));
        if (!sighting) {
            sighting = sighting_new(ledger->monitor->launches, ledger, ledger->host);
            g_hash_table_insert(ledger->sightings, GUINT_TO_POINTER(row->id), sighting);
        }
        sighting_update(sighting, g_steal_pointer(&row->launch));
    }
    for (guint i = 0; i < report->ended->len; i++) {
        gconstpointer id = GUINT_TO_POINTER(g_array_index(report->ended, guint, i));
        const Sighting *sighting = g_hash_table_lookup(ledger->sightings, id);
        for (guint slot = 0; sighting && slot < ledger->slots->len; slot++)
            if (slot_at(ledger, slot)->sighting == sighting)
                empty_slot(ledger, slot);
        g_hash_table_remove(ledger->sightings, id);
    }
    g_ptr_array_set_size(ledger->former_sightings, 0);
}

static gboolean apply_ranks(Ledger *ledger, const GArray *rows)
{
    for (guint i = 0; i < rows->len; i++) {
        const RankRow *row = &g_array_index(rows, RankRow, i);
        Sighting *sighting = g_hash_table_lookup(ledger->sightings, GUINT_TO_POINTER(row->launch));
        if (!sighting)
            return FALSE;
        if (!is_process(rank_in(ledger, row->slot), row->number, &row->process)) {
            empty_slot(ledger, row->slot);
            g_array_set_size(ledger->slots, MAX(ledger->slots->len, row->slot + 1));
            Rank *rank = place_rank(ledger, sighting->step, row->number, &row->process);
            *slot_at(ledger, row->slot) = (Slot){rank, sighting, row->process};
        }
        interned_set(&rank_in(ledger, row->slot)->program, row->program);
        interned_set(&rank_in(ledger, row->slot)->cpus, row->cpus);
    }
    return TRUE;
}

static void apply_looks(Ledger *ledger, const LookRow *row)
{
    guint count = 0;
    const RankRange *ranges = rankset_ranges(row->slots, &count);
    for (guint i = 0; i < count; i++)
        for (guint slot = ranges[i].first; slot <= ranges[i].last; slot++)
            if (rank_in(ledger, slot))
                set_look(ledger, rank_in(ledger, slot), &row->look);
}

static void apply_samples(Ledger *ledger, const Message *report)
{
    for (guint i = 0; i < report->usage->len; i++) {
        const UsageRow *row = &g_array_index(report->usage, UsageRow, i);
        Rank *rank = rank_in(ledger, row->slot);
        if (!rank)
            continue;
        rank->cpu_percent = (guint16)MIN(row->cpu_percent, G_MAXUINT16);
        rank->thread_count = (guint16)MIN(row->thread_count, G_MAXUINT16);
        rank->rss_kb = row->rss_kb;
    }
    for (guint i = 0; i < report->looks->len; i++)
        apply_looks(ledger, &g_array_index(report->looks, LookRow, i));
    for (guint i = 0; i < report->thread_lists->len; i++) {
        ThreadsRow *row = &g_array_index(report->thread_lists, ThreadsRow, i);
        Rank *rank = rank_in(ledger, row->slot);
        if (!rank)
            continue;
        g_clear_pointer(&rank->threads, g_array_unref);
        rank->threads = g_steal_pointer(&row->threads);
    }
}

/* A report leaves out what did not change, so it is a look at every rank of the node. */
static void record_look(Ledger *ledger, guint serial)
{
    const Step *step = NULL;
    gboolean judged = FALSE;
    for (guint i = 0; i < ledger->slots->len; i++) {
        Rank *rank = rank_in(ledger, i);
        if (!rank || !rank->step)
            continue;
        if (rank->step != step) {
            step = rank->step;
            judged = verdicts_count_report(ledger->monitor->verdicts, step, serial);
            rank->step->revision++;
        }
        memmove(rank->cpu_history, rank->cpu_history + 1, CPU_HISTORY_LENGTH - 1);
        rank->cpu_history[CPU_HISTORY_LENGTH - 1] = (guint8)MIN(rank->cpu_percent, 100);
        if (judged)
            life_record(&rank->life, &rank->look, ledger->host->heard_at);
    }
}

gboolean ledger_apply(Ledger *ledger, Message *report)
{
    if (g_hash_table_size(ledger->sightings) + report->launches->len > 2 * PROTOCOL_LAUNCH_LIMIT)
        return FALSE;
    end_former_ranks(ledger, report->ranks);
    for (guint i = 0; i < report->gone->len; i++)
        empty_slot(ledger, g_array_index(report->gone, guint, i));
    apply_launches(ledger, report);
    if (!apply_ranks(ledger, report->ranks))
        return FALSE;
    apply_samples(ledger, report);
    record_look(ledger, report->id);
    return TRUE;
}

void ledger_take_detail(Ledger *ledger, Message *message)
{
    /* One process can be a rank of its job and, as "pid:N", of a job of its own. */
    for (guint i = 0; i < ledger->slots->len && message->detail; i++) {
        Rank *rank = rank_in(ledger, i);
        if (!rank || !rank->step || (guint)rank->pid != message->id)
            continue;
        const Job *focus = ledger->monitor->interest.job;
        if (focus && rank->step->job != focus)
            continue;
        rank_detail_free(rank->detail);
        rank->detail = g_steal_pointer(&message->detail);
        g_clear_pointer(&rank->threads, g_array_unref);
        rank->threads = g_steal_pointer(&message->threads);
        rank->step->revision++;
    }
}

static gboolean retire_sighting(G_GNUC_UNUSED gpointer id, gpointer sighting, gpointer former)
{
    g_ptr_array_add(former, sighting);
    return TRUE;
}

void ledger_lose(Ledger *ledger, gboolean notable)
{
    for (guint i = 0; i < ledger->slots->len; i++) {
        Rank *rank = rank_in(ledger, i);
        if (!rank || !rank->step || rank_state_ended(rank->look.state))
            continue;
        Look stale = rank->look;
        stale.state = RANK_UNKNOWN;
        stale.moved = 0;
        if (notable)
            set_look(ledger, rank, &stale);
        else
            rank_set_look(rank, &stale);
        rank->life = (Life){0};
        g_ptr_array_add(ledger->former_ranks, rank);
    }
    g_array_set_size(ledger->slots, 0);
    g_hash_table_foreach_steal(ledger->sightings, retire_sighting, ledger->former_sightings);
}
