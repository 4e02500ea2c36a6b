#include "backend/inspect/python/exception.h"

#include "backend/inspect/python/lines.h"
#include "backend/model/calls.h"
#include "backend/model/stack.h"

enum {
    IS_EXCEPTION = 1 << 30,
};

/* Each running generator has an entry of its own, which may be empty. Before 3.11 an entry has the class, the
 * exception and its traceback; since then, only the exception. */
static guint64 find_handled(Heap *heap, guint64 state)
{
    const gboolean old = heap->layout->minor < 11;
    guint64 entry = heap_word(heap, state + heap->layout->thread_exceptions);
    for (guint i = 0; entry && i < STACK_DEPTH_LIMIT; i++) {
        const guint64 object = heap_word(heap, entry + (old ? WORD : 0));
        ObjectType type;
        if (object && heap_type(heap, object, &type) && (type.flags & IS_EXCEPTION))
            return object;
        entry = heap_word(heap, entry + (old ? 3 : 1) * WORD);
    }
    return 0;
}

/* An entry of a traceback has the next one, its frame object and its instruction's offset. Returns its place,
 * or NULL. */
static char *describe_entry(Heap *heap, guint64 entry, gboolean *is_own)
{
    const Layout *layout = heap->layout;
    const Offsets *at = &layout->at;
    guint64 frame = heap_word(heap, entry + at->object_size + WORD);
    if (layout->chain != CHAIN_OBJECTS)
        frame = heap_word(heap, frame + at->object_size + WORD);
    const guint64 code = heap_untag(heap_word(heap, frame + at->frame_code));
    if (!heap_is_a(heap, code, "code"))
        return NULL;
    g_autofree char *function = heap_string(heap, heap_word(heap, code + at->code_name));
    g_autofree char *file = heap_string(heap, heap_word(heap, code + at->code_file));
    g_autoptr(GBytes) table = heap_bytes(heap, heap_word(heap, code + at->code_lines));
    if (!function || !file || !table)
        return NULL;
    /* Cython's entries have no bytecode, and newer interpreters work the line out only when asked. */
    gint64 line = heap_int(heap, entry + at->object_size + 2 * WORD + sizeof(gint32));
    if (line <= 0)
        line = lines_find(layout->lines, table, heap_int(heap, code + at->code_first_line),
                          heap_int(heap, entry + at->object_size + 2 * WORD));
    const Frame place = {function, file, NULL, (guint)MAX(line, 0), FRAME_PYTHON};
    g_autofree char *text = frame_place(&place);
    *is_own = call_is_own_python(&place) && !g_str_has_suffix(file, ".pyx");
    return g_strconcat(function, ", ", text, NULL);
}

/* The innermost line of the user's own code that it has passed, else the innermost of all. */
static char *find_origin(Heap *heap, guint64 exception)
{
    const guint64 header = heap->layout->at.object_size;
    guint64 entry = heap_word(heap, exception + header + (heap->layout->minor < 11 ? 2 : 3) * WORD);
    char *origin = NULL;
    gboolean has_own = FALSE;
    for (guint i = 0; entry && i < STACK_DEPTH_LIMIT && heap_is_a(heap, entry, "traceback"); i++) {
        gboolean is_own = FALSE;
        g_autofree char *place = describe_entry(heap, entry, &is_own);
        if (place && (is_own || !has_own)) {
            g_free(origin);
            origin = g_steal_pointer(&place);
        }
        has_own |= is_own;
        entry = heap_word(heap, entry + header);
    }
    return origin;
}

char *exception_describe(Heap *heap, guint64 state)
{
    heap->failed = FALSE;
    const guint64 exception = find_handled(heap, state);
    if (!exception)
        return NULL;
    g_autofree char *name = heap_type_name(heap, exception);
    g_autofree char *origin = find_origin(heap, exception);
    return heap->failed ? NULL : g_strconcat(name, origin ? " raised in " : NULL, origin, NULL);
}
