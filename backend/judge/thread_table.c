#include "backend/judge/thread_table.h"

ThreadTable *thread_table_new(void)
{
    ThreadTable *table = g_new0(ThreadTable, 1);
    table->known = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    table->threads = g_ptr_array_new();
    table->chain = g_ptr_array_new();
    return table;
}

void thread_table_free(ThreadTable *table)
{
    g_ptr_array_unref(table->chain);
    g_ptr_array_unref(table->threads);
    g_hash_table_unref(table->known);
    g_free(table);
}

static gboolean is_in_team(const ThreadHistory *thread)
{
    const Stack *stack = thread->position.own ? thread->seen->stack : NULL;
    for (const Frame *frame = stack ? stack->frames : NULL; stack && frame < stack->user; frame++)
        if (call_habit(frame) == HABIT_TEAM)
            return TRUE;
    return FALSE;
}

static ThreadHistory *awaited_by(const ThreadTable *table, const ThreadHistory *waiter)
{
    const Wait *wait = &waiter->wait;
    const gboolean names_thread = wait->target && (wait->kind == WAIT_THREAD || wait->kind == WAIT_FUTEX);
    for (guint i = 0; waiter->position.kind == POSITION_BLOCKED && i < table->threads->len; i++) {
        ThreadHistory *other = table->threads->pdata[i];
        if (names_thread ? other->tid == wait->target
            : waiter->position.habit == HABIT_TEAM
                ? other->position.habit != HABIT_TEAM && is_in_team(other)
                : wait->kind == WAIT_FUTEX && other->position.habit == HABIT_GPU)
            return other;
    }
    return NULL;
}

gboolean thread_table_see(ThreadTable *table, Observation *process)
{
    if (process->threads->len == 0)
        return FALSE;
    g_autoptr(GHashTable) before = g_steal_pointer(&table->known);
    table->known = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    table->process = process;
    g_ptr_array_set_size(table->threads, 0);
    gboolean begun = FALSE;
    for (guint i = 0; i < process->threads->len; i++) {
        const gint32 tid = (gint32)observation_number(process->threads->pdata[i], FACT_ID);
        gpointer thread = NULL;
        if (g_hash_table_contains(table->known, GINT_TO_POINTER(tid)))
            continue;
        if (!g_hash_table_steal_extended(before, GINT_TO_POINTER(tid), NULL, &thread)) {
            thread = g_memdup2(&(ThreadHistory){tid}, sizeof(ThreadHistory));
            begun = TRUE;
        }
        g_hash_table_insert(table->known, GINT_TO_POINTER(tid), thread);
        g_ptr_array_add(table->threads, thread);
        thread_history_see(thread, process->threads->pdata[i]);
    }
    const gboolean whole = observation_number(process, FACT_ALL_THREADS) != 0;
    table->changed = table->whole && whole && (begun || g_hash_table_size(before));
    table->whole = whole;
    table->first = table->threads->pdata[0];
    g_ptr_array_set_size(table->chain, 0);
    for (ThreadHistory *next = table->first; next && !g_ptr_array_find(table->chain, next, NULL);
         next = awaited_by(table, next)) {
        g_ptr_array_add(table->chain, next);
        table->lead = next;
    }
    observation_focus(process, table->lead->tid);
    return TRUE;
}

gboolean thread_table_wait_is_open(const ThreadTable *table)
{
    const ThreadHistory *lead = table->lead;
    if (position_is_in_call(&lead->position) || lead->wait.target)
        return FALSE;
    const gboolean joins_one_of_many =
        table->first->wait.kind == WAIT_THREAD || table->first->position.habit == HABIT_TEAM;
    return joins_one_of_many || (lead->wait.kind == WAIT_FUTEX && !lead->wait.shared);
}
