#include "backend/judge/wait_words.h"

#include <errno.h>

static char *process_label(gint64 pid, const char *name)
{
    return name ? g_strdup_printf("pid %d (%s)", (int)pid, name) : g_strdup_printf("pid %d", (int)pid);
}

static void append_place(GString *text, const Stack *stack)
{
    if (!stack || !stack->user)
        return;
    g_autofree char *place = frame_place(stack->user);
    g_string_append_printf(text, ", which is in %s%s%s%s%s", stack->call ? stack->call->function : "",
                           stack->call ? ", called from " : "", stack->user->function, *place ? ", " : "",
                           place);
}

/* `next` is that thread, if it was captured. */
static void append_awaited(GString *text, const ThreadTable *table, const ThreadHistory *waiter,
                           const ThreadHistory *next)
{
    const gint32 tid = next ? next->tid : waiter->wait.target;
    if (tid == observation_number(table->process, FACT_ID))
        g_string_append(text, "its main thread");
    else if (next || observation_number(waiter->seen, FACT_TARGET_IS_THREAD))
        g_string_append_printf(text, "its thread %d", tid);
    else if (observation_has(waiter->seen, FACT_TARGET_NAME))
        g_string_append_printf(text, "pid %d (%s)", tid, observation_text(waiter->seen, FACT_TARGET_NAME));
    else
        g_string_append_printf(text, "thread %d, which has ended", tid);
    append_place(text, next ? next->seen->stack : NULL);
}

char *wait_words_of_chain(const ThreadTable *table)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < table->chain->len; i++) {
        const ThreadHistory *waiter = table->chain->pdata[i];
        const ThreadHistory *next = i + 1 < table->chain->len ? table->chain->pdata[i + 1] : NULL;
        const gboolean on_mutex = waiter->wait.kind == WAIT_FUTEX && waiter->wait.target;
        if (!next && !on_mutex && waiter->wait.kind != WAIT_THREAD)
            break;
        g_string_append(text, i ? ", waiting for " : "");
        if (on_mutex && waiter->wait.target == waiter->tid) {
            g_string_append(text, "a mutex that it holds itself");
            break;
        }
        g_string_append(text, on_mutex ? "a mutex held by " : "");
        append_awaited(text, table, waiter, next);
    }
    return g_string_free(text, text->len == 0);
}

static char *describe_socket(Observation *seen, const char *other_end)
{
    const char *local = observation_text(seen, FACT_SOCKET_LOCAL);
    const char *remote = observation_text(seen, FACT_SOCKET_REMOTE);
    if (remote)
        return g_strconcat("its connection to ", remote, other_end, NULL);
    return local ? g_strconcat("a connection to its port ", local, NULL)
                 : g_strconcat("a socket", other_end, NULL);
}

static char *describe_pipe(gint64 fd, const char *object, const char *other_end)
{
    static const char *const streams[] = {"its standard input", "room in its standard output",
                                          "room in its standard error"};
    if (fd >= 0 && fd < (int)G_N_ELEMENTS(streams))
        return g_strconcat(streams[fd], other_end, NULL);
    return object[0] == '/' ? g_strconcat("the pipe ", object, other_end, NULL)
                            : g_strconcat("a pipe", other_end, NULL);
}

char *wait_words_of_object(const ThreadHistory *thread)
{
    Observation *seen = thread->seen;
    const Wait *wait = &thread->wait;
    if (wait->kind == WAIT_CHILD) {
        g_autofree char *label = process_label(wait->target, observation_text(seen, FACT_TARGET_NAME));
        return wait->target ? g_strconcat("its child, ", label, NULL) : g_strdup("a child");
    }
    const char *object = observation_text(seen, FACT_OBJECT);
    if (!object)
        return NULL;
    const gint64 holder = observation_number(seen, FACT_HOLDER);
    g_autofree char *label = process_label(holder, observation_text(seen, FACT_HOLDER_NAME));
    const char *link = wait->kind == WAIT_FILE_LOCK ? ", held by " : ", whose other end is ";
    g_autofree char *other_end = holder ? g_strconcat(link, label, NULL) : g_strdup("");
    switch (wait->kind) {
    case WAIT_FILE_LOCK:
        return g_strconcat("the lock on ", object, other_end, NULL);
    case WAIT_PIPE:
        return describe_pipe(observation_number(seen, FACT_WAIT_FD), object, other_end);
    case WAIT_SOCKET:
        return describe_socket(seen, other_end);
    case WAIT_DISK:
        return g_strconcat("I/O on ", object, NULL);
    default:
        return NULL;
    }
}

/* A file that it fails to create is a lock, and so is one that exists and is named like one. */
char *wait_words_of_turn(const ThreadHistory *thread, gboolean *is_lock)
{
    const char *address = observation_text(thread->seen, FACT_TURN_ADDRESS);
    const char *path = observation_text(thread->seen, FACT_TURN_PATH);
    const gint64 error = observation_number(thread->seen, FACT_TURN_ERROR);
    *is_lock = FALSE;
    if (address)
        return g_strdup_printf("an answer from %s, which it tries again and again", address);
    if (!path)
        return observation_number(thread->seen, FACT_TURN_REFUSED)
                   ? g_strdup("whatever its loop looks for, which could not be followed")
                   : NULL;
    g_autofree char *name = g_ascii_strdown(strrchr(path, '/') ? strrchr(path, '/') : path, -1);
    *is_lock =
        error == EEXIST || (error == 0 && (g_str_has_suffix(name, "lock") || g_str_has_suffix(name, ".lck")));
    return g_strdup_printf(*is_lock          ? "the lock file %s to go"
                           : error == ENOENT ? "the file %s to appear"
                                             : "a change in %s",
                           path);
}

char *wait_words_of_prompt(const ThreadHistory *thread)
{
    const Stack *stack = thread->wait.kind == WAIT_NONE ? NULL : thread->seen->stack;
    for (guint i = 0; stack && i < stack->depth; i++) {
        const Frame *frame = &stack->frames[i];
        if (frame->flags & FRAME_PYTHON && frame->file && g_str_has_suffix(frame->file, "/pdb.py") &&
            g_str_equal(frame->function, "interaction"))
            return g_strdup("a command at the pdb prompt");
    }
    return NULL;
}

char *wait_words_of_child(Observation *child, const Look *look)
{
    g_autofree char *label =
        process_label(observation_number(child, FACT_ID), observation_text(child, FACT_NAME));
    GString *text = g_string_new(NULL);
    g_string_printf(text, "its child, %s", label);
    if (look->state == RANK_STOPPED)
        g_string_append(text, ", which is stopped");
    else
        append_place(text, look->stack);
    if (look->wait_detail)
        g_string_append_printf(text, ", waiting for %s", look->wait_detail);
    else if (look->wait != WAIT_NONE)
        g_string_append_printf(text, " (%s)", wait_label(look->wait));
    return g_string_free(text, FALSE);
}
