#include "backend/inspect/python/codes.h"

enum {
    CODE_LIMIT = 4096,
};

/* Another object may come to lie at a code's address, but hardly with all of these. */
typedef struct {
    guint64 type, function, file, lines;
    gint64 first_line;
} Members;

typedef struct {
    PythonCode code;
    Members members;
} Entry;

static void entry_free(gpointer data)
{
    Entry *entry = data;
    g_ref_string_release(entry->code.function);
    g_ref_string_release(entry->code.file);
    g_bytes_unref(entry->code.lines);
    g_free(entry);
}

GHashTable *codes_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, entry_free);
}

static Entry *entry_read(Heap *heap, const Members *members)
{
    g_autofree char *function = heap_string(heap, members->function);
    g_autofree char *file = heap_string(heap, members->file);
    g_autoptr(GBytes) lines = heap_bytes(heap, members->lines);
    if (!function || !file || !lines || heap->failed)
        return NULL;
    const Entry entry = {{g_ref_string_new(function), g_ref_string_new(file), g_steal_pointer(&lines),
                          (gint32)members->first_line},
                         *members};
    return g_memdup2(&entry, sizeof entry);
}

const PythonCode *codes_find(GHashTable *codes, Heap *heap, guint64 address)
{
    const Offsets *at = &heap->layout->at;
    const Members members = {
        heap_word(heap, address + at->object_size - WORD), heap_word(heap, address + at->code_name),
        heap_word(heap, address + at->code_file), heap_word(heap, address + at->code_lines),
        heap_int(heap, address + at->code_first_line)};
    Entry *entry = g_hash_table_lookup(codes, GSIZE_TO_POINTER(address));
    if (entry && memcmp(&entry->members, &members, sizeof members) == 0)
        return &entry->code;
    entry = heap_is_a(heap, address, "code") ? entry_read(heap, &members) : NULL;
    if (!entry)
        return NULL;
    if (g_hash_table_size(codes) >= CODE_LIMIT)
        g_hash_table_remove_all(codes);
    g_hash_table_insert(codes, GSIZE_TO_POINTER(address), entry);
    return &entry->code;
}
