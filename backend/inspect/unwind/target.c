#include "backend/inspect/unwind/target.h"

enum {
    HEAD_SIZE = 1024,
};

static void mapping_clear(gpointer mapping)
{
    g_free(((Mapping *)mapping)->path);
}

GArray *mappings_new(void)
{
    GArray *mappings = g_array_new(FALSE, FALSE, sizeof(Mapping));
    g_array_set_clear_func(mappings, mapping_clear);
    return mappings;
}

static int compare_address(const void *key, const void *element)
{
    const guint64 address = *(const guint64 *)key;
    const Mapping *mapping = element;
    return address < mapping->start ? -1 : address >= mapping->end;
}

const Mapping *target_mapping_at(const Target *target, guint64 address)
{
    const GArray *mappings = target->mappings;
    return mappings->len ? bsearch(&address, mappings->data, mappings->len, sizeof(Mapping), compare_address)
                         : NULL;
}

static gboolean same_file(const Mapping *a, const Mapping *b)
{
    return a->inode == b->inode && a->device == b->device && (a->inode || g_strcmp0(a->path, b->path) == 0);
}

const Mapping *target_first_mapping(const Target *target, const Mapping *mapping)
{
    if (!mapping || !mapping->path || (mapping->path[0] == '[' && strcmp(mapping->path, "[vdso]") != 0))
        return NULL;
    const Mapping *lowest = (const Mapping *)(gconstpointer)target->mappings->data;
    const Mapping *first = mapping;
    while (first->offset != 0 || !same_file(first, mapping)) {
        if (first == lowest || (first->path && !same_file(first, mapping)))
            return NULL;
        first--;
    }
    /* Some linkers start several segments in the file's first page. */
    while (first > lowest && first[-1].offset == 0 && same_file(&first[-1], mapping))
        first--;
    return first;
}

guint64 target_head_hash(Target *target, const Mapping *first)
{
    guint8 head[HEAD_SIZE];
    return target->read(target, first->start, head, sizeof head) ? memory_hash(head, sizeof head) : 0;
}

guint64 file_head_hash(const void *bytes, gsize size)
{
    guint8 head[HEAD_SIZE] = {0};
    memcpy(head, bytes, MIN(size, sizeof head));
    return memory_hash(head, sizeof head);
}

guint64 memory_hash(const void *bytes, gsize size)
{
    guint64 hash = size;
    for (gsize done = 0; done < size; done += sizeof hash) {
        guint64 word = 0;
        memcpy(&word, (const char *)bytes + done, MIN(sizeof word, size - done));
        hash = (hash ^ word) * G_GUINT64_CONSTANT(0x9e3779b97f4a7c15);
        hash ^= hash >> 29;
    }
    return hash ? hash : 1;
}

gboolean memory_read_copy(const void *bytes, guint64 start, gsize size, guint64 address, void *buffer,
                          gsize length)
{
    if (address - start >= size || length > size - (address - start))
        return FALSE;
    memcpy(buffer, (const char *)bytes + (address - start), length);
    return TRUE;
}
