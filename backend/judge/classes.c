#include "backend/judge/classes.h"

static void class_free(gpointer data)
{
    Class *class = data;
    stack_unref(class->stack);
    rankset_free(class->ranks);
    g_clear_pointer(&class->gil, rankset_free);
    g_clear_pointer(&class->variables, g_array_unref);
    g_free(class);
}

static gint larger_first(gconstpointer first, gconstpointer second)
{
    const Class *a = *(Class *const *)first;
    const Class *b = *(Class *const *)second;
    /* The sort is stable, so equal sizes stay in the order of their lowest ranks. */
    return (gint)rankset_count(b->ranks) - (gint)rankset_count(a->ranks);
}

typedef struct {
    GPtrArray *classes;
    GHashTable *by_stack;
    Class *latest; /* neighbours mostly share it */
    gboolean full;
} Sorter;

static void sort_in(Sorter *sorter, Stack *stack, const Rank *rank)
{
    if (!stack)
        return;
    const gboolean crashed = (rank->look.marks & MARK_CRASHED) && stack == rank->look.stack;
    stack = sorter->full ? stack : stack->class;
    Class *class = sorter->latest;
    if (!class || class->stack != stack)
        class = g_hash_table_lookup(sorter->by_stack, stack);
    if (!class) {
        class = g_new0(Class, 1);
        *class = (Class){.stack = stack_ref(stack), .ranks = rankset_new()};
        g_hash_table_insert(sorter->by_stack, stack, class);
        g_ptr_array_add(sorter->classes, class);
    }
    rankset_add(class->ranks, rank->number);
    class->crashed |= crashed;
    class->threads++;
    sorter->latest = class;
}

static void sort_thread_in(Sorter *sorter, const Thread *thread, const Rank *rank)
{
    sort_in(sorter, thread->stack, rank);
    if (thread->stack && thread->variables) {
        if (!sorter->latest->variables)
            sorter->latest->variables = g_array_new(FALSE, FALSE, sizeof(FrameVariables));
        g_array_append_vals(sorter->latest->variables, &(FrameVariables){rank->number, thread->variables}, 1);
    }
    if (thread->stack)
        thread_names_add(&sorter->latest->names, thread, rank);
    if (!thread->stack || !thread->holds_gil)
        return;
    if (!sorter->latest->gil)
        sorter->latest->gil = rankset_new();
    rankset_add(sorter->latest->gil, rank->number);
}

/* A core's stack is that of the thread that took the signal. FALSE if the rank's variables came with none. */
static gboolean sort_variables_in(Sorter *sorter, const Rank *rank, gboolean all_threads)
{
    const GArray *threads = rank->variables ? rank->variables->threads : NULL;
    if (!threads || threads->len == 0 || !g_array_index(threads, Thread, 0).stack)
        return FALSE;
    guint leading = threads->len - 1;
    while (leading > 0 && g_array_index(threads, Thread, leading).stack != rank->look.stack)
        leading--;
    for (guint i = 0; i < threads->len; i++)
        if (all_threads || i == leading)
            sort_thread_in(sorter, &g_array_index(threads, Thread, i), rank);
    return TRUE;
}

void class_add_variables(const Class *class, const Frame *frame, GArray *frames)
{
    for (guint i = 0; frame->role == ROLE_USER && class->variables && i < class->variables->len; i++) {
        FrameVariables variables = g_array_index(class->variables, FrameVariables, i);
        variables.frame += (guint)(frame - class->stack->frames);
        g_array_append_val(frames, variables);
    }
}

/* A stack from a node that has since gone silent is not current. */
static gboolean has_current_stack(const Rank *rank)
{
    return rank && rank->look.stack && rank->look.state != RANK_UNKNOWN;
}

GPtrArray *classes_of(const Step *step, const ClassOptions *options)
{
    const ClassOptions chosen = options ? *options : (ClassOptions){0};
    g_autoptr(GHashTable) by_stack = g_hash_table_new(NULL, NULL);
    Sorter sorter = {g_ptr_array_new_with_free_func(class_free), by_stack, NULL, chosen.full};
    for (guint number = 0; number < step->ranks->len; number++) {
        const Rank *rank = step->ranks->pdata[number];
        if (!has_current_stack(rank) || (chosen.ranks && !rankset_contains(chosen.ranks, number)))
            continue;
        if (chosen.variables && sort_variables_in(&sorter, rank, chosen.threads))
            continue;
        if (!chosen.threads || !rank->threads || rank->threads->len == 0)
            sort_in(&sorter, rank->look.stack, rank);
        else
            for (guint i = 0; i < rank->threads->len; i++)
                sort_thread_in(&sorter, &g_array_index(rank->threads, Thread, i), rank);
    }
    g_ptr_array_sort(sorter.classes, larger_first);
    return sorter.classes;
}

static void missing_free(gpointer data)
{
    Missing *missing = data;
    rankset_free(missing->ranks);
    g_free(missing->reason);
    g_free(missing);
}

static char *silent_host_reason(const Host *host)
{
    return host->contact == CONTACT_LOST ? g_strdup_printf("%s is unreachable: %s", host->name, host->reason)
                                         : g_strdup_printf("%s has not answered yet", host->name);
}

/* Why a rank was never seen: only a node that has not reported can hold it. */
static char *unseen_reason(const Job *job)
{
    const Host *first = NULL;
    guint silent = 0;
    for (guint i = 0; i < job->hosts->len; i++) {
        const Host *host = job->hosts->pdata[i];
        if (host->contact != CONTACT_LIVE && silent++ == 0)
            first = host;
    }
    if (!first)
        return g_strdup("no such process was found: it has ended, or has not started");
    g_autofree char *reason = silent_host_reason(first);
    return silent == 1 ? g_strdup_printf("not seen; %s", reason)
                       : g_strdup_printf("not seen; %u nodes are silent, and %s", silent, reason);
}

static char *missing_reason(const Rank *rank)
{
    if (rank_state_ended(rank->look.state))
        return g_strdup("it has ended");
    if (rank->host->contact != CONTACT_LIVE)
        return silent_host_reason(rank->host);
    return g_strdup(rank->look.obstacle ? rank->look.obstacle : "its stack has not been read yet");
}

static gboolean same_reason(const Rank *a, const Rank *b)
{
    return a && b
               ? a->host == b->host && a->look.state == b->look.state && a->look.obstacle == b->look.obstacle
               : a == b;
}

GPtrArray *classes_missing(const Step *step, const RankSet *only)
{
    GPtrArray *all = g_ptr_array_new_with_free_func(missing_free);
    g_autoptr(GHashTable) by_reason = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree char *unseen = NULL;
    Missing *missing = NULL;
    const Rank *previous = NULL;
    for (guint number = 0; number < step->size; number++) {
        const Rank *rank = step_rank(step, number);
        if (has_current_stack(rank) || (only && !rankset_contains(only, number)) ||
            (rank ? step->from_dumps : step->from_cores))
            continue;
        if (!missing || !same_reason(rank, previous)) {
            if (!rank && !unseen)
                unseen = step->from_dumps ? g_strdup("no dump could be read") : unseen_reason(step->job);
            g_autofree char *reason = rank ? missing_reason(rank) : g_strdup(unseen);
            missing = g_hash_table_lookup(by_reason, reason);
            if (!missing) {
                missing = g_new0(Missing, 1);
                *missing = (Missing){.ranks = rankset_new(), .reason = g_steal_pointer(&reason)};
                g_hash_table_insert(by_reason, missing->reason, missing);
                g_ptr_array_add(all, missing);
            }
        }
        rankset_add(missing->ranks, number);
        previous = rank;
    }
    return all;
}
