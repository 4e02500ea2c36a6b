#include "backend/agent/life/crew.h"

#include "backend/agent/life/holder.h"
#include "backend/system/proc.h"

Crew *crew_new(pid_t pid)
{
    Crew *crew = g_new0(Crew, 1);
    crew->pid = pid;
    crew->known = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)strand_free);
    crew->strands = g_ptr_array_new();
    crew->chain = g_ptr_array_new();
    return crew;
}

void crew_free(Crew *crew)
{
    g_ptr_array_unref(crew->chain);
    g_ptr_array_unref(crew->strands);
    g_hash_table_unref(crew->known);
    g_free(crew);
}

static gboolean is_in_team(const Strand *strand)
{
    const Stack *stack = strand->pose.own ? strand->pose.thread->trace->stack : NULL;
    for (const Frame *frame = stack ? stack->frames : NULL; stack && frame < stack->user; frame++)
        if (call_habit(frame) == HABIT_TEAM)
            return TRUE;
    return FALSE;
}

static Strand *awaited_by(const Crew *crew, const Strand *waiter)
{
    const Wait *wait = &waiter->wait;
    const gboolean names_thread = wait->target && (wait->kind == WAIT_THREAD || wait->kind == WAIT_FUTEX);
    const gboolean is_open = waiter->pose.kind == POSE_PARKED && wait->kind == WAIT_FUTEX;
    for (guint i = 0; waiter->pose.kind == POSE_PARKED && i < crew->strands->len; i++) {
        Strand *other = crew->strands->pdata[i];
        if (names_thread                       ? other->tid == wait->target
            : waiter->pose.habit == HABIT_TEAM ? other->pose.habit != HABIT_TEAM && is_in_team(other)
                                               : is_open && other->pose.habit == HABIT_GPU)
            return other;
    }
    return NULL;
}

static void follow_chain(Crew *crew)
{
    g_ptr_array_set_size(crew->chain, 0);
    for (Strand *next = crew->strands->pdata[0]; next && !g_ptr_array_find(crew->chain, next, NULL);
         next = awaited_by(crew, next)) {
        g_ptr_array_add(crew->chain, next);
        crew->lead = next;
    }
}

gboolean crew_see(Crew *crew, const Capture *capture)
{
    if (!capture->threads || capture->threads->len == 0)
        return FALSE;
    g_autoptr(GHashTable) before = g_steal_pointer(&crew->known);
    crew->known = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)strand_free);
    g_ptr_array_set_size(crew->strands, 0);
    gboolean begun = FALSE;
    for (guint i = 0; i < capture->threads->len; i++) {
        const ThreadCapture *thread = &g_array_index(capture->threads, ThreadCapture, i);
        gpointer strand = NULL;
        if (!g_hash_table_steal_extended(before, GINT_TO_POINTER(thread->tid), NULL, &strand)) {
            strand = strand_new(thread->tid);
            begun = TRUE;
        }
        g_hash_table_insert(crew->known, GINT_TO_POINTER(thread->tid), strand);
        g_ptr_array_add(crew->strands, strand);
        strand_see(strand, crew->pid, tracee_target(capture->tracee), thread);
    }
    crew->changed = crew->whole && capture->all_threads && (begun || g_hash_table_size(before));
    crew->whole = capture->all_threads;
    follow_chain(crew);
    return TRUE;
}

static void append_thread(GString *text, const Crew *crew, pid_t tid)
{
    ProcStat stat;
    if (tid == crew->pid)
        g_string_append(text, "its main thread");
    else if (proc_stat(crew->pid, tid, &stat))
        g_string_append_printf(text, "its thread %d", tid);
    else if (proc_stat(tid, 0, &stat))
        g_string_append_printf(text, "pid %d (%s)", tid, stat.name);
    else
        g_string_append_printf(text, "thread %d, which has ended", tid);
}

char *crew_describe_chain(const Crew *crew)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < crew->chain->len; i++) {
        const Strand *waiter = crew->chain->pdata[i];
        const Strand *next = i + 1 < crew->chain->len ? crew->chain->pdata[i + 1] : NULL;
        const gboolean on_mutex = waiter->wait.kind == WAIT_FUTEX && waiter->wait.target;
        if (!next && !on_mutex && waiter->wait.kind != WAIT_THREAD)
            break;
        g_string_append(text, i ? ", waiting for " : "");
        if (on_mutex && waiter->wait.target == waiter->tid) {
            g_string_append(text, "a mutex that it holds itself");
            break;
        }
        g_string_append(text, on_mutex ? "a mutex held by " : "");
        append_thread(text, crew, next ? next->tid : waiter->wait.target);
        g_autofree char *place = next ? pose_place(&next->pose) : NULL;
        if (place && *place)
            g_string_append_printf(text, ", which is%s", place);
    }
    return g_string_free(text, text->len == 0);
}

gboolean crew_wait_is_open(const Crew *crew)
{
    const Strand *lead = crew->lead;
    const Strand *first = crew->strands->pdata[0];
    if (lead->pose.kind == POSE_CALL || lead->pose.kind == POSE_POLL || lead->wait.target)
        return FALSE;
    const gboolean joins_one_of_many = first->wait.kind == WAIT_THREAD || first->pose.habit == HABIT_TEAM;
    return joins_one_of_many || (lead->wait.kind == WAIT_FUTEX && !lead->wait.shared);
}
