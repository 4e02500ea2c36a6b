#include "backend/inspect/python/heap.h"

enum {
    PAGE = 4096,
    PAGE_LIMIT = 1024, /* in the cache */
    STRING_LIMIT = 4096,
    TYPE_NAME_LIMIT = 128,
    BYTES_LIMIT = 16 << 20,
    /* Members that have kept their distance from the end of the object's header in every release. */
    TYPE_NAME = 8,
    TYPE_BASIC_SIZE = 16,
    TYPE_ITEM_SIZE = 24,
    TYPE_FLAGS = 152,
    TYPE_DICT_OFFSET = 272,
    BYTES_DATA = 16,
    FLAG_READY = 1 << 12,
    FLAG_STRING = 1 << 28,
    STRING_WIDTH = 7,
    STRING_COMPACT = 1 << 3,
    STRING_ASCII = 1 << 4,
    ESCAPED_BYTES = 0xdc00,
};

typedef struct {
    guint64 address; /* first, as the key */
    gboolean readable;
    guint8 bytes[PAGE];
} Page;

void heap_init(Heap *heap, Target *target, const Layout *layout)
{
    *heap = (Heap){target, layout, g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL)};
}

void heap_clear(Heap *heap)
{
    g_hash_table_unref(heap->pages);
}

static const Page *page_at(Heap *heap, guint64 address)
{
    Page *page = g_hash_table_lookup(heap->pages, &address);
    if (!page) {
        if (g_hash_table_size(heap->pages) == PAGE_LIMIT)
            g_hash_table_remove_all(heap->pages);
        page = g_new(Page, 1);
        page->address = address;
        page->readable = address && heap->target->read(heap->target, address, page->bytes, PAGE);
        g_hash_table_add(heap->pages, page);
    }
    return page;
}

void heap_read(Heap *heap, guint64 address, void *buffer, gsize length)
{
    for (gsize done = 0; done < length;) {
        const gsize within = (address + done) % PAGE;
        const gsize part = MIN(length - done, PAGE - within);
        const Page *page = page_at(heap, address + done - within);
        if (!page->readable) {
            memset((guint8 *)buffer + done, 0, length - done);
            heap->failed = TRUE;
            return;
        }
        memcpy((guint8 *)buffer + done, page->bytes + within, part);
        done += part;
    }
}

guint64 heap_word(Heap *heap, guint64 address)
{
    guint64 value;
    heap_read(heap, address, &value, sizeof value);
    return value;
}

gint32 heap_int(Heap *heap, guint64 address)
{
    gint32 value;
    heap_read(heap, address, &value, sizeof value);
    return value;
}

guint8 heap_byte(Heap *heap, guint64 address)
{
    guint8 value;
    heap_read(heap, address, &value, sizeof value);
    return value;
}

guint64 heap_untag(guint64 reference)
{
    return reference & ~(guint64)3;
}

gboolean heap_type(Heap *heap, guint64 object, ObjectType *type)
{
    const gboolean had_failed = heap->failed;
    const guint64 header = heap->layout->at.object_size;
    const guint64 body = heap_word(heap, object + header - WORD) + header;
    *type = (ObjectType){.basic_size = heap_word(heap, body + TYPE_BASIC_SIZE),
                         .item_size = heap_word(heap, body + TYPE_ITEM_SIZE),
                         .flags = heap_word(heap, body + TYPE_FLAGS),
                         .dict_offset = (gint64)heap_word(heap, body + TYPE_DICT_OFFSET)};
    heap_read(heap, heap_word(heap, body + TYPE_NAME), type->name, sizeof type->name - 1);
    heap->failed = had_failed;
    return object % WORD == 0 && (type->flags & FLAG_READY) && type->flags <= G_MAXUINT32 &&
           type->basic_size >= header && type->basic_size <= G_MAXINT32 && type->name[0];
}

gboolean heap_is_a(Heap *heap, guint64 object, const char *type_name)
{
    ObjectType type;
    return heap_type(heap, object, &type) && g_str_equal(type.name, type_name);
}

char *heap_type_name(Heap *heap, guint64 object)
{
    const guint64 header = heap->layout->at.object_size;
    const guint64 text = heap_word(heap, heap_word(heap, object + header - WORD) + header + TYPE_NAME);
    char name[TYPE_NAME_LIMIT] = {0};
    for (gsize i = 0; i + 1 < sizeof name && (i == 0 || name[i - 1]); i++)
        name[i] = (char)heap_byte(heap, text + i);
    return g_strdup(name);
}

guint64 heap_length(Heap *heap, guint64 object)
{
    return heap_word(heap, object + heap->layout->at.object_size);
}

static guint64 string_data(Heap *heap, guint64 object, guint state)
{
    const Layout *layout = heap->layout;
    const guint64 after_ascii = object + layout->at.string_ascii_size;
    const guint64 after_compact = after_ascii + (layout->minor < 12 ? 3 : 2) * WORD;
    if (!(state & STRING_COMPACT))
        return heap_word(heap, after_compact);
    return state & STRING_ASCII ? after_ascii : after_compact;
}

GString *heap_whole_string(Heap *heap, guint64 object)
{
    const Layout *layout = heap->layout;
    ObjectType type;
    if (!heap_type(heap, object, &type) || !(type.flags & FLAG_STRING))
        return NULL;
    const guint skipped_bits = layout->free_threaded && layout->minor >= 14 ? 8 : 2;
    const guint state = (guint)heap_int(heap, object + layout->at.string_state) >> skipped_bits;
    const guint width = state & STRING_WIDTH;
    if (width != 1 && width != 2 && width != 4)
        return NULL;

    const gsize length = MIN(heap_length(heap, object), STRING_LIMIT);
    guint8 units[STRING_LIMIT * sizeof(gunichar)];
    heap_read(heap, string_data(heap, object, state), units, length * width);
    GString *text = g_string_sized_new(length);
    for (gsize i = 0; i < length; i++) {
        gunichar character = 0;
        memcpy(&character, units + i * width, width);
        if ((character & ~0xffU) == ESCAPED_BYTES)
            g_string_append_c(text, (char)character);
        else
            g_string_append_unichar(text, g_unichar_validate(character) ? character : '?');
    }
    return text;
}

char *heap_string(Heap *heap, guint64 object)
{
    GString *text = heap_whole_string(heap, object);
    return text ? g_string_free(text, FALSE) : NULL;
}

GBytes *heap_bytes(Heap *heap, guint64 object)
{
    const guint64 length = heap_length(heap, object);
    if (!heap_is_a(heap, object, "bytes") || length > BYTES_LIMIT)
        return NULL;
    guint8 *data = g_malloc(length);
    heap_read(heap, object + heap->layout->at.object_size + BYTES_DATA, data, length);
    return g_bytes_new_take(data, length);
}

Entries heap_dict_entries(Heap *heap, guint64 dict)
{
    return heap_keys_entries(heap, heap_word(heap, dict + heap->layout->at.object_size + 2 * WORD));
}

/* A table of keys ends in its entries, after an index whose items grow with the table. */
Entries heap_keys_entries(Heap *heap, guint64 keys)
{
    if (heap->layout->minor < 11) {
        const guint64 size = heap_word(heap, keys + WORD);
        const guint64 width = size <= G_MAXUINT8 ? 1 : size <= G_MAXUINT16 ? 2 : 4;
        return (Entries){keys + 5 * WORD + size * width + 2 * WORD, 3 * WORD,
                         heap_word(heap, keys + 4 * WORD)};
    }
    const guint64 index_size = (guint64)1 << heap_byte(heap, keys + WORD + 1) % 64;
    const guint64 stride = heap_byte(heap, keys + WORD + 2) ? 2 * WORD : 3 * WORD;
    return (Entries){keys + 4 * WORD + index_size + stride - WORD, stride, heap_word(heap, keys + 3 * WORD)};
}
