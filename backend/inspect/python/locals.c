#include "backend/inspect/python/locals.h"

#include "backend/inspect/python/interpreter.h"
#include "backend/inspect/python/objects.h"

enum {
    CODE_VARARGS = 1 << 2,
    CODE_VARKEYWORDS = 1 << 3,
    KIND_IN_CELL = 0x40 | 0x80,
    TAGGED_INTEGER = 3,
    GLOBAL_LIMIT = 4096, /* that are looked at */
};

/* What a module has beside its data. */
static const char *const definitions[] = {"module", "function", "builtin_function_or_method", NULL};

/* Each value has a heap of its own, so that no cached page hides a miss. */
static void collect(Collector *collector, const Layout *layout, const char *name, gboolean is_argument,
                    guint64 object, gboolean in_cell)
{
    if (!name || !object || name[0] == '.' || !collector_begin_value(collector, name))
        return;
    g_auto(Heap) heap;
    heap_init(&heap, collector->memory, layout);
    if (in_cell && heap_is_a(&heap, object, "cell"))
        object = heap_word(&heap, object + layout->at.object_size);
    if (object)
        collector_add(collector, name, is_argument, heap_type_name(&heap, object),
                      object_describe(&heap, object));
}

static guint count_arguments(Heap *heap, guint64 code)
{
    const Layout *layout = heap->layout;
    const guint64 body = code + layout->at.object_size;
    const guint64 positional = body + (layout->minor < 11 ? 0 : layout->minor == 11 ? 40 : 36);
    const gint32 flags = heap_int(heap, body + (layout->minor < 11 ? 20 : 32));
    return (guint)heap_int(heap, positional) + (guint)heap_int(heap, positional + WORD) +
           ((flags & CODE_VARARGS) != 0) + ((flags & CODE_VARKEYWORDS) != 0);
}

/* Before 3.11 three tuples hold the names: of plain locals, of cells and of free variables, in the order of
 * the slots. An argument that is a cell is in two of them, and its first slot is empty. */
static void collect_slots(Collector *collector, Heap *heap, const PythonFrame *frame)
{
    static const guint tuples[] = {0, 2, 1};
    const gboolean old = heap->layout->chain == CHAIN_OBJECTS;
    const guint64 first_tuple = frame->code + heap->layout->at.code_local_names;
    const guint argument_count = count_arguments(heap, frame->code);
    g_autoptr(GBytes) kinds = old ? NULL : heap_bytes(heap, heap_word(heap, first_tuple + WORD));
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (guint part = 0; part < (old ? G_N_ELEMENTS(tuples) : 1); part++) {
        const guint64 tuple = heap_word(heap, first_tuple + tuples[part] * WORD);
        for (guint64 i = 0; i < heap_length(heap, tuple) && names->len < frame->local_count; i++) {
            const guint64 slot = frame->slots[names->len];
            char *name = heap_string(heap, heap_word(heap, object_tuple_items(heap, tuple) + i * WORD));
            const guint8 *kind = kinds ? g_bytes_get_region(kinds, 1, i, 1) : NULL;
            g_ptr_array_add(names, name ? name : g_strdup(".unknown"));
            guint first = 0;
            if (name && g_ptr_array_find_with_equal_func(names, name, g_str_equal, &first) &&
                slot % 4 != TAGGED_INTEGER)
                collect(collector, heap->layout, name, first < argument_count, heap_untag(slot),
                        kind ? *kind & KIND_IN_CELL : part > 0);
        }
    }
}

static void collect_globals(Collector *collector, const Layout *layout, guint64 globals)
{
    g_auto(Heap) heap;
    heap_init(&heap, collector->memory, layout);
    const guint misses = collector->copy ? collector->copy->misses : 0;
    g_autoptr(GArray) items = object_dict_items(&heap, globals, GLOBAL_LIMIT);
    collector->unsure = collector->copy && collector->copy->misses > misses;
    for (guint i = 0; i < items->len; i++) {
        const DictItem *item = &g_array_index(items, DictItem, i);
        g_autofree char *name = heap_string(&heap, item->key);
        ObjectType type;
        if (name && !g_str_has_prefix(name, "__") && heap_type(&heap, item->value, &type) &&
            !(type.flags & OBJECT_TYPE) && !g_strv_contains(definitions, type.name))
            collect(collector, layout, name, FALSE, item->value, FALSE);
    }
    collector->unsure = FALSE;
}

void python_collect_locals(Collector *collector, const PythonThread *thread, guint from_end)
{
    if (!thread || from_end >= thread->frames->len)
        return;
    const PythonFrame *frame =
        &g_array_index(thread->frames, PythonFrame, thread->frames->len - 1 - from_end);
    g_auto(Heap) heap;
    heap_init(&heap, collector->memory, &thread->python->layout);
    collect_slots(collector, &heap, frame);
    if (g_str_equal(frame->function, "<module>"))
        collect_globals(collector, heap.layout, frame->globals);
}
