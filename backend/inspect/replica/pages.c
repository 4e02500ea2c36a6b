#include "backend/inspect/replica/pages.h"

enum {
    PAGE = REPLICA_PAGE_SIZE,
};

typedef struct {
    guint64 address; /* first, as the table's key */
    gboolean writable;
    gboolean mapped; /* in the replica */
    guint seen_at;   /* the run after which `seen` was read from there */
    guint renewal;
    guint8 *seen;   /* NULL until then */
    guint8 saved[]; /* as it was fetched, or last saved */
} Page;

struct Pages {
    Target *original;
    ReplicaProcess *process;
    Trace *trace;
    GHashTable *table; /* of Page */
    GPtrArray *all;    /* the same, in the order of their fetching */
    guint runs;
    guint renewals;
};

static void page_free(gpointer page)
{
    g_free(((Page *)page)->seen);
    g_free(page);
}

Pages *pages_new(Target *original, ReplicaProcess *process)
{
    Pages *pages = g_new(Pages, 1);
    *pages = (Pages){.original = original,
                     .process = process,
                     .table = g_hash_table_new(g_int64_hash, g_int64_equal),
                     .all = g_ptr_array_new_with_free_func(page_free),
                     .runs = 1};
    return pages;
}

void pages_free(Pages *pages)
{
    if (!pages)
        return;
    trace_free(pages->trace);
    g_hash_table_unref(pages->table);
    g_ptr_array_unref(pages->all);
    g_free(pages);
}

static gboolean is_in_arena(guint64 address)
{
    return address >= REPLICA_ARENA && address < REPLICA_RETURN;
}

static void overlay_stack(const Pages *pages, Page *page)
{
    const Trace *trace = pages->trace;
    const guint64 start = MAX(page->address, trace->copy_address);
    const guint64 end = MIN(page->address + PAGE, trace->copy_address + g_bytes_get_size(trace->copy));
    if (start < end)
        trace_read_copy(trace, start, page->saved + (start - page->address), end - start);
}

/* The kernel's pages for the vdso cannot be read. Zeros there make it ask for the time by a system call. */
static gboolean fetch(const Pages *pages, Page *page)
{
    const Mapping *mapping = target_mapping_at(pages->original, page->address);
    page->writable = !mapping || mapping->writable;
    if (!is_in_arena(page->address) &&
        pages->original->read(pages->original, page->address, page->saved, PAGE)) {
        overlay_stack(pages, page);
        return TRUE;
    }
    memset(page->saved, 0, PAGE);
    return is_in_arena(page->address) ||
           (mapping && mapping->path && g_str_has_prefix(mapping->path, "[vvar"));
}

static Page *find(const Pages *pages, guint64 address)
{
    address -= address % PAGE;
    return g_hash_table_lookup(pages->table, &address);
}

static Page *find_or_fetch(Pages *pages, guint64 address)
{
    Page *page = find(pages, address);
    if (page || pages->all->len >= REPLICA_PAGE_LIMIT)
        return page;
    page = g_malloc(sizeof *page + PAGE);
    *page = (Page){.address = address - address % PAGE};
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
        Page *page = find(pages, g_array_index(moment->pages, guint64, i));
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

void pages_list_writable(const Pages *pages, GArray *addresses)
{
    for (guint i = 0; i < pages->all->len && addresses->len < MOMENT_PAGE_LIMIT; i++) {
        const Page *page = pages->all->pdata[i];
        if (page->writable && !is_in_arena(page->address))
            g_array_append_val(addresses, page->address);
    }
}

gboolean pages_fill(Pages *pages, guint64 address)
{
    Page *page = find_or_fetch(pages, address);
    if (!page)
        return FALSE;
    page->seen_at = 0;
    return page->mapped = replica_process_write(pages->process, page->address, page->saved, PAGE);
}

gboolean pages_is_mapped(const Pages *pages, guint64 address)
{
    const Page *page = find(pages, address);
    return page && page->mapped;
}

void pages_note_run(Pages *pages)
{
    pages->runs++;
}

static const guint8 *bytes_now(Pages *pages, Page *page)
{
    if (!page->mapped || !page->writable)
        return page->saved;
    if (!page->seen)
        page->seen = g_malloc(PAGE);
    if (page->seen_at != pages->runs &&
        !replica_process_read(pages->process, page->address, page->seen, PAGE))
        return NULL;
    page->seen_at = pages->runs;
    return page->seen;
}

gboolean pages_read(Pages *pages, guint64 address, void *buffer, gsize size)
{
    for (gsize done = 0, part; done < size; done += part) {
        Page *page = find_or_fetch(pages, address + done);
        const guint8 *bytes = page ? bytes_now(pages, page) : NULL;
        if (!bytes)
            return FALSE;
        const gsize offset = (address + done) % PAGE;
        part = MIN(size - done, PAGE - offset);
        memcpy((char *)buffer + done, bytes + offset, part);
    }
    return TRUE;
}

static gboolean map(Pages *pages, const Page *page, gint64 deadline)
{
    const Order order = {.kind = ORDER_MAP, .page = page->address};
    ReplicaReport report;
    return replica_process_ask(pages->process, &order, &report, deadline) && report.event == REPLICA_DONE &&
           pages_fill(pages, page->address);
}

gboolean pages_write(Pages *pages, guint64 address, const void *bytes, gsize size, gint64 deadline)
{
    for (guint64 at = address - address % PAGE; at < address + size; at += PAGE) {
        Page *page = find_or_fetch(pages, at);
        if (!page || (!page->mapped && !map(pages, page, deadline)))
            return FALSE;
        page->seen_at = 0;
    }
    return replica_process_write(pages->process, address, bytes, size);
}

void pages_save(Pages *pages)
{
    for (guint i = 0; i < pages->all->len; i++) {
        Page *page = pages->all->pdata[i];
        if (page->mapped && page->writable)
            replica_process_read(pages->process, page->address, page->saved, PAGE);
    }
}

void pages_restore(Pages *pages)
{
    pages_note_run(pages);
    for (guint i = 0; i < pages->all->len; i++) {
        const Page *page = pages->all->pdata[i];
        if (page->mapped && page->writable)
            replica_process_write(pages->process, page->address, page->saved, PAGE);
    }
}
