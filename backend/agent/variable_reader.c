/* A rank is never held while its debug information is read. One pass learns which pages its variables need,
 * and the next copies those in the same instant as its registers and its stack. A rank that runs may need
 * other pages by then, and gets a few more passes. */
#include "backend/agent/variable_reader.h"

#include "backend/inspect/variables/variables.h"
#include "backend/model/look.h"

enum {
    PASS_LIMIT = 6,
};

static const double capture_seconds = 2.0;

typedef struct {
    Tracee *tracee;
    GHashTable *pages; /* as in Capture */
    RankVariables *result;
    gboolean settled;
} Reading;

static void read_thread(Reading *reading, const ThreadCapture *taken, guint *room, RankVariables *result)
{
    Thread thread = {.tid = taken->tid, .state = taken->state, .holds_gil = taken->holds_gil};
    g_strlcpy(thread.name, taken->name, sizeof thread.name);
    thread.stack = taken->trace ? stack_ref(taken->trace->stack) : NULL;
    if (taken->memory && thread.stack && thread.stack->user && *room > 0) {
        thread.variables = variables_read_copy(capturer_unwinder(tracee_capturer(reading->tracee)),
                                               taken->memory, taken->trace, &result->note);
        g_array_set_size(thread.variables, MIN(thread.variables->len, *room));
        *room -= thread.variables->len;
        const gboolean is_new = g_hash_table_insert(reading->pages, GINT_TO_POINTER(taken->tid),
                                                    g_hash_table_ref(taken->memory->wanted));
        reading->settled &= thread.variables->len == 0 || (!is_new && taken->memory->misses == 0);
    }
    g_array_append_val(result->threads, thread);
}

/* A pass that finds no stack leaves the result of the one before. */
static void absorb(Reading *reading, const Capture *capture)
{
    g_autoptr(RankVariables) result = rank_variables_new();
    guint room = RANK_VARIABLE_LIMIT;
    reading->settled = TRUE;
    for (guint i = 0; i < capture->threads->len; i++)
        read_thread(reading, &g_array_index(capture->threads, ThreadCapture, i), &room, result);
    if (capture->obstacle)
        interned_set(&result->note, capture->obstacle);
    if (reading->result && (result->threads->len == 0 || !g_array_index(result->threads, Thread, 0).stack))
        return;
    rank_variables_free(reading->result);
    reading->result = g_steal_pointer(&result);
}

/* Returns whether another pass is of use. */
static gboolean run_pass(Capturer *capturer, Reading *readings, guint count, gboolean all_threads)
{
    g_autofree Capture *captures = g_new0(Capture, count);
    g_autoptr(GPtrArray) due = g_ptr_array_new();
    for (Reading *reading = readings; reading < readings + count; reading++) {
        if (reading->settled)
            continue;
        captures[due->len] =
            (Capture){.tracee = reading->tracee, .all_threads = all_threads, .pages = reading->pages};
        g_ptr_array_add(due, reading);
    }
    capture_run(capturer, captures, due->len, capture_seconds);
    /* Without their lines, stacks lack the inlined frames. */
    const gboolean lacks_lines = capturer_lines_pending(capturer);
    if (lacks_lines)
        capturer_load_lines(capturer);
    gboolean unsettled = FALSE;
    for (guint i = 0; i < due->len; i++) {
        Reading *reading = due->pdata[i];
        absorb(reading, &captures[i]);
        reading->settled &= !lacks_lines;
        unsettled |= !reading->settled;
        capture_clear(&captures[i]);
    }
    return unsettled;
}

void variables_take(Capturer *capturer, Tracee *const *tracees, guint count, gboolean all_threads,
                    RankVariables **results)
{
    g_autofree Reading *readings = g_new0(Reading, count);
    for (guint i = 0; i < count; i++) {
        tracee_refresh_mappings(tracees[i]);
        readings[i].tracee = tracees[i];
        readings[i].pages = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    }
    for (guint pass = 0; pass < PASS_LIMIT && run_pass(capturer, readings, count, all_threads); pass++)
        continue;
    for (guint i = 0; i < count; i++) {
        results[i] = readings[i].result;
        g_hash_table_unref(readings[i].pages);
    }
}
