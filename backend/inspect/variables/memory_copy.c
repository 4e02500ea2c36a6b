#include "backend/inspect/variables/memory_copy.h"

enum {
    PAGE = 4096,
    PAGE_LIMIT = 2048, /* it bounds the time for which a thread is held */
};

static const char *const memory_files[] = {"/dev/shm/", "/dev/zero", "/memfd:", "/SYSV", "/anon_hugepage"};

/* A page of a data file may have to come from a file system that has stalled, and one of a device from it. */
static gboolean is_memory(const Target *source, guint64 address)
{
    const Mapping *mapping = target_mapping_at(source, address);
    if (!mapping || !mapping->inode || !mapping->path)
        return TRUE;
    for (gsize i = 0; i < G_N_ELEMENTS(memory_files); i++)
        if (g_str_has_prefix(mapping->path, memory_files[i]))
            return TRUE;
    for (guint i = 0; i < source->mappings->len; i++) {
        const Mapping *other = &g_array_index(source->mappings, Mapping, i);
        if (other->executable && other->inode == mapping->inode && other->device == mapping->device)
            return TRUE;
    }
    return FALSE;
}

static gboolean read_in_page(MemoryCopy *copy, guint64 address, void *buffer, gsize length)
{
    gsize size = 0;
    const void *stack = g_bytes_get_data(copy->stack, &size);
    if (memory_read_copy(stack, copy->stack_address, size, address, buffer, length))
        return TRUE;
    const guint64 page = address - address % PAGE;
    if (!page || !is_memory(copy->source, page))
        return FALSE;
    if (g_hash_table_size(copy->wanted) < PAGE_LIMIT)
        g_hash_table_add(copy->wanted, GSIZE_TO_POINTER(page));
    gpointer bytes = NULL;
    if (g_hash_table_lookup_extended(copy->pages, GSIZE_TO_POINTER(page), NULL, &bytes))
        return bytes && memory_read_copy(bytes, page, PAGE, address, buffer, length);
    copy->misses++;
    return copy->source->read(copy->source, address, buffer, length);
}

static gboolean read_memory(Target *target, guint64 address, void *buffer, gsize length)
{
    for (gsize done = 0, part = 0; done < length; done += part) {
        part = MIN(length - done, PAGE - (address + done) % PAGE);
        if (!read_in_page((MemoryCopy *)target, address + done, (char *)buffer + done, part))
            return FALSE;
    }
    return TRUE;
}

static int open_file(Target *target, const Mapping *mapping)
{
    Target *source = ((MemoryCopy *)target)->source;
    return source->open(source, mapping);
}

static void copy_page(gpointer page, gpointer unused G_GNUC_UNUSED, gpointer data)
{
    MemoryCopy *copy = data;
    g_autofree void *bytes = g_malloc(PAGE);
    const gboolean readable = copy->source->read(copy->source, GPOINTER_TO_SIZE(page), bytes, PAGE);
    g_hash_table_insert(copy->pages, page, readable ? g_steal_pointer(&bytes) : NULL);
    g_hash_table_add(copy->wanted, page);
}

MemoryCopy *memory_copy_new(Target *source, GHashTable *pages, guint64 stack_address, GBytes *stack)
{
    MemoryCopy *copy = g_new(MemoryCopy, 1);
    *copy = (MemoryCopy){
        .target = {.read = read_memory, .open = open_file},
        .source = source,
        .stack_address = stack_address,
        .stack = g_bytes_ref(stack),
        .pages = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .wanted = g_hash_table_new(NULL, NULL),
    };
    if (pages)
        g_hash_table_foreach(pages, copy_page, copy);
    return copy;
}

void memory_copy_free(MemoryCopy *copy)
{
    if (!copy)
        return;
    g_bytes_unref(copy->stack);
    g_bytes_unref(copy->vectors);
    g_hash_table_unref(copy->pages);
    g_hash_table_unref(copy->wanted);
    g_free(copy);
}

Target *memory_copy_target(MemoryCopy *copy)
{
    copy->target.mappings = copy->source->mappings;
    return &copy->target;
}
