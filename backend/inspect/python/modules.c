#include "backend/inspect/python/modules.h"

#include "backend/inspect/python/objects.h"

enum {
    SEARCHED_BYTES = 16384, /* of an interpreter's state */
};

/* Its place differs in every release, but it is the one dictionary there that begins with the module sys. */
guint64 python_find_modules(const Python *python, Heap *heap)
{
    g_autoptr(GArray) interpreters = python_interpreters(python, heap);
    for (guint64 offset = 0; interpreters->len && offset < SEARCHED_BYTES; offset += WORD) {
        heap->failed = FALSE;
        const guint64 dict =
            heap_word(heap, g_array_index(interpreters, guint64, interpreters->len - 1) + offset);
        if (!target_mapping_at(heap->target, dict) || !heap_is_a(heap, dict, "dict"))
            continue;
        g_autoptr(GArray) first = object_dict_items(heap, dict, 1);
        g_autofree char *key = first->len ? heap_string(heap, g_array_index(first, DictItem, 0).key) : NULL;
        if (g_strcmp0(key, "sys") == 0)
            return dict;
    }
    return 0;
}

guint64 object_dict_find(Heap *heap, guint64 dict, const char *key)
{
    if (!heap_is_a(heap, dict, "dict"))
        return 0;
    g_autoptr(GArray) items = object_dict_items(heap, dict, G_MAXUINT);
    for (guint i = 0; i < items->len; i++) {
        const DictItem *item = &g_array_index(items, DictItem, i);
        g_autofree char *name =
            heap_length(heap, item->key) == strlen(key) ? heap_string(heap, item->key) : NULL;
        if (g_strcmp0(name, key) == 0)
            return item->value;
    }
    return 0;
}

guint64 object_module_dict(Heap *heap, guint64 module)
{
    return heap_is_a(heap, module, "module") ? heap_word(heap, module + heap->layout->at.object_size) : 0;
}

/* Since 3.12 the number of digits shares a word with the sign, in its two lowest bits. */
gint32 object_small_int(Heap *heap, guint64 object)
{
    if (!heap_is_a(heap, object, "int"))
        return -1;
    const guint64 size = heap_length(heap, object);
    const gboolean tagged = heap->layout->minor >= 12;
    const guint64 digits = tagged ? size >> 3 : size;
    if (digits > 1 || (tagged && (size & 3) == 2))
        return -1;
    return digits ? heap_int(heap, object + heap->layout->at.object_size + WORD) : 0;
}
