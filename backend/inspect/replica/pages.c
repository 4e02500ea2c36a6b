#include "backend/inspect/replica/pages.h"

enum {
    PAGE = REPLICA_PAGE_SIZE,
};

typedef struct {
    guint64 address; /* first, as the table's key */
    gboolean writable;
    guint renewal;
    guint8 *shared; /* in the window; NULL until it is offered */
    guint8 saved[]; /* as it was fetched, or last saved */
} Page;

struct Pages {
    Target *original;
    ReplicaWindow *window;
    Trace *trace;
    GHashTable *table;  /* of Page */
    GPtrArray *all;     /* the same, in the order of their fetching */
    GPtrArray *offered; /* in the window's order */
    guint renewals;
};

Pages *pages_new(Target *original, ReplicaWindow *window)
{
    Pages *pages = g_new(Pages, 1);
    *pages = (Pages){.original = original,
                     .window = window,
                     .table = g_hash_table_new(g_int64_hash, g_int64_equal),
                     .all = g_ptr_array_new_with_free_func(g_free),
                     .offered = g_ptr_array_new()};
    return pages;
}

void pages_free(Pages *pages)
{
    if (!pages)
        return;
    trace_free(pages->trace);
    g_hash_table_unref(pages->table);
    g_ptr_array_unref(pages->all);
    g_ptr_array_unref(pages->offered);
    g_free(pages);
}

static gboolean is_in_arena(guint64 address)
{
    return address >= REPLICA_ARENA && address < REPLICA_RETURN;
}

static void overlay_stack(const Trace *trace, Page *page)
{
    const guint64 start = MAX(page->address, trace->copy_address);
    const guint64 end = MIN(page->address + PAGE, trace->copy_address + g_bytes_get_size(trace->copy));
    if (start < end)
        trace_read_copy(trace, start, page->saved + (start - page->address), end - start);
}

/* The kernel lets nobody read its pages for the vdso, or a device's registers. With zeros for the first, the
 * time is asked by a system call; with zeros for the second, what is meant for a network card goes nowhere.
 */
static gboolean stands_in_for(const Mapping *mapping)
{
    return mapping && mapping->path &&
           (g_str_has_prefix(mapping->path, "[vvar") || g_str_has_prefix(mapping->path, "/dev/"));
}

static gboolean fetch(const Pages *pages, Page *page)
{
    Target *original = pages->original;
    const Mapping *mapping = target_mapping_at(original, page->address);
    page->writable = !mapping || mapping->writable;
    if (is_in_arena(page->address) || !original->read(original, page->address, page->saved, PAGE)) {
        memset(page->saved, 0, PAGE);
        return is_in_arena(page->address) || stands_in_for(mapping);
    }
    if (pages->trace)
        overlay_stack(pages->trace, page);
    return TRUE;
}

static Page *find_or_fetch(Pages *pages, guint64 address)
{
    address -= address % PAGE;
    Page *page = g_hash_table_lookup(pages->table, &address);
    if (page || pages->all->len >= REPLICA_PAGE_LIMIT || address == 0)
        return page;
    page = g_malloc(sizeof *page + PAGE);
    *page = (Page){.address = address};
    if (!fetch(pages, page)) {
        g_free(page);
        return NULL;
    }
    g_hash_table_add(pages->table, page);
    g_ptr_array_add(pages->all, page);
    return page;
}

void pages_renew(Pages *pages, const Moment *moment, const Trace *trace)
{
    trace_free(pages->trace);
    pages->trace = trace_copy(trace);
    pages->renewals++;
    for (guint i = 0; moment->held && i < moment->copied; i++) {
        Page *page = find_or_fetch(pages, g_array_index(moment->pages, guint64, i));
        memcpy(page->saved, moment->bytes + (gsize)i * PAGE, PAGE);
        page->renewal = pages->renewals;
    }
    for (guint i = 0; i < pages->all->len; i++) {
        Page *page = pages->all->pdata[i];
        if (page->writable && page->renewal != pages->renewals)
            fetch(pages, page);
    }
    pages_restore(pages);
}

static void list_writable(const Pages *pages, const GPtrArray *from, GArray *addresses)
{
    for (guint i = 0; i < from->len && addresses->len < MOMENT_PAGE_LIMIT; i++) {
        const Page *page = from->pdata[i];
        const Mapping *mapping = target_mapping_at(pages->original, page->address);
        const gboolean is_memory =
            mapping && (!stands_in_for(mapping) || g_str_has_prefix(mapping->path, "/dev/shm/"));
        if (page->writable && is_memory && (from == pages->offered || !page->shared))
            g_array_append_val(addresses, page->address);
    }
}

void pages_list_writable(const Pages *pages, GArray *addresses)
{
    list_writable(pages, pages->offered, addresses);
    list_writable(pages, pages->all, addresses);
}

void pages_list_used(const Pages *pages, GArray *addresses)
{
    for (guint i = 0; i < pages->offered->len; i++)
        if (pages->window->used[i])
            g_array_append_val(addresses, ((Page *)pages->offered->pdata[i])->address);
}

static Page *offer(Pages *pages, guint64 address)
{
    Page *page = find_or_fetch(pages, address);
    if (page && !page->shared) {
        page->shared = memcpy(pages->window->pages[pages->offered->len], page->saved, PAGE);
        pages->window->addresses[pages->offered->len] = page->address;
        g_ptr_array_add(pages->offered, page);
    }
    return page;
}

gboolean pages_offer(Pages *pages, guint64 address)
{
    return offer(pages, address) != NULL;
}

/* Code is read as the original has it, without breakpoints. */
gboolean pages_read(Pages *pages, guint64 address, void *buffer, gsize size)
{
    for (gsize done = 0, part; done < size; done += part) {
        const Page *page = find_or_fetch(pages, address + done);
        if (!page)
            return FALSE;
        const gsize offset = (address + done) % PAGE;
        part = MIN(size - done, PAGE - offset);
        memcpy((char *)buffer + done, (page->shared && page->writable ? page->shared : page->saved) + offset,
               part);
    }
    return TRUE;
}

gboolean pages_write(Pages *pages, guint64 address, const void *bytes, gsize size)
{
    for (gsize done = 0, part; done < size; done += part) {
        const Page *page = offer(pages, address + done);
        if (!page)
            return FALSE;
        const gsize offset = (address + done) % PAGE;
        part = MIN(size - done, PAGE - offset);
        memcpy(page->shared + offset, (const char *)bytes + done, part);
    }
    return TRUE;
}

void pages_save(Pages *pages)
{
    for (guint i = 0; i < pages->offered->len; i++) {
        Page *page = pages->offered->pdata[i];
        if (page->writable)
            memcpy(page->saved, page->shared, PAGE);
    }
}

void pages_restore(Pages *pages)
{
    for (guint i = 0; i < pages->offered->len; i++) {
        const Page *page = pages->offered->pdata[i];
        if (page->writable)
            memcpy(page->shared, page->saved, PAGE);
    }
}
