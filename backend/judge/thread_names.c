#include "backend/judge/thread_names.h"

#include "backend/model/calls.h"

ThreadKind thread_kind(const Thread *thread, const Rank *rank)
{
    const Stack *stack = thread->stack;
    if (thread->tid == rank->pid)
        return THREAD_MAIN;
    for (guint i = 0; stack && !stack->user && i < stack->depth; i++)
        if (call_library(stack->frames[i].module) != LIBRARY_OTHER)
            return THREAD_OF_LIBRARY;
    return THREAD_OF_PROGRAM;
}

static void add_name(ThreadNames *names, const char *name)
{
    for (guint i = 0; i < names->count; i++)
        if (strcmp(names->names[i], name) == 0)
            return;
    if (*name && names->count < THREAD_NAMES_KEPT)
        g_strlcpy(names->names[names->count++], name, sizeof names->names[0]);
}

void thread_names_add(ThreadNames *names, const Thread *thread, const Rank *rank)
{
    const ThreadKind kind = thread_kind(thread, rank);
    names->threads++;
    names->kinds |= 1U << kind;
    if (kind != THREAD_MAIN)
        add_name(names, thread->name);
}

void thread_names_merge(ThreadNames *names, const ThreadNames *other)
{
    names->threads += other->threads;
    names->kinds |= other->kinds;
    for (guint i = 0; i < other->count; i++)
        add_name(names, other->names[i]);
}

char *thread_names_format(const ThreadNames *names)
{
    if (names->kinds <= 1U << THREAD_MAIN)
        return g_strdup("main thread");
    GString *text = g_string_new(names->kinds & 1U << THREAD_MAIN          ? "main thread and threads"
                                 : names->kinds == 1U << THREAD_OF_LIBRARY ? "library threads"
                                                                           : "threads");
    for (guint i = 0; i < names->count; i++)
        g_string_append_printf(text, "%s%s", i ? ", " : " named ",
                               i + 1 < THREAD_NAMES_KEPT ? names->names[i] : "...");
    return g_string_free(text, FALSE);
}
