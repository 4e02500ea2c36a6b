#include "backend/agent/sensors/pages.h"

#include <fcntl.h>
#include <unistd.h>

enum {
    BLOCK = 4096,
    WINDOW_PAGES = 512,
    WINDOWS_A_MAPPING = 128,
    WINDOW_LIMIT = 2048,
    BIT_EXCLUSIVE = 56, /* reading a page that is shared with a forked child would copy it */
    BIT_FILE = 61,
    BIT_PRESENT = 63,
};

struct PageMap {
    int fd;
    guint64 page_size;
};

PageMap *page_map_open(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/pagemap", pid);
    const PageMap map = {open(path, O_RDONLY | O_CLOEXEC), (guint64)getpagesize()};
    return g_memdup2(&map, sizeof map);
}

void page_map_free(PageMap *map)
{
    if (map->fd >= 0)
        close(map->fd);
    g_free(map);
}

gboolean mapping_is_shared_memory(const Mapping *mapping)
{
    static const char *const prefixes[] = {
        "/dev/shm/", "/SYSV", "/memfd:", "/dev/zero", "/run/shm/", "[anon_shmem:"};
    for (guint i = 0; mapping->path && i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(mapping->path, prefixes[i]))
            return TRUE;
    return FALSE;
}

static gboolean is_readable(guint64 entry, gboolean shared)
{
    return entry >> BIT_PRESENT && (shared || (!(entry >> BIT_FILE & 1) && entry >> BIT_EXCLUSIVE & 1));
}

static guint read_entries(const PageMap *map, guint64 page, guint64 *entries, guint64 count)
{
    const gssize size = pread(map->fd, entries, count * sizeof *entries, (off_t)(page * sizeof *entries));
    return (guint)MAX(size, 0) / sizeof *entries;
}

gboolean page_map_has(const PageMap *map, guint64 address, gboolean shared)
{
    guint64 entry;
    return read_entries(map, address / map->page_size, &entry, 1) && is_readable(entry, shared);
}

/* A huge mapping is seen through evenly spaced windows, its first and last pages among them. */
static GArray *resident_blocks(const PageMap *map, const Mapping *mapping, guint *windows_left)
{
    GArray *blocks = g_array_new(FALSE, FALSE, sizeof(guint64));
    const gboolean shared = mapping_is_shared_memory(mapping);
    const guint64 pages = (mapping->end - mapping->start) / map->page_size;
    const guint64 needed = (pages + WINDOW_PAGES - 1) / WINDOW_PAGES;
    const guint64 windows = MIN(needed, MAX(2, MIN(WINDOWS_A_MAPPING, *windows_left / 4)));
    *windows_left -= MIN(windows, *windows_left);
    for (guint64 window = 0; window < windows; window++) {
        guint64 entries[WINDOW_PAGES];
        const guint64 skipped = windows > 1 ? window * (needed - 1) / (windows - 1) * WINDOW_PAGES : 0;
        const guint64 first = mapping->start / map->page_size + skipped;
        const guint count = read_entries(map, first, entries, MIN(WINDOW_PAGES, pages - skipped));
        for (guint i = 0; i < count; i++) {
            const guint64 page = (first + i) * map->page_size;
            for (guint64 block = page; is_readable(entries[i], shared) && block < page + map->page_size;
                 block += BLOCK)
                g_array_append_val(blocks, block);
        }
    }
    return blocks;
}

static void add_evenly(GArray *chosen, const GArray *blocks, guint share)
{
    const guint count = MIN(share, blocks->len);
    for (guint64 i = 0; i < count; i++)
        g_array_append_val(
            chosen, g_array_index(blocks, guint64, count > 1 ? i * (blocks->len - 1) / (count - 1) : 0));
}

static int compare_lengths(gconstpointer a, gconstpointer b)
{
    return (int)(*(GArray *const *)a)->len - (int)(*(GArray *const *)b)->len;
}

GArray *page_map_choose(const PageMap *map, const GPtrArray *mappings, guint most, gboolean by_mapping)
{
    g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    guint windows_left = WINDOW_LIMIT;
    for (guint i = 0; i < mappings->len; i++) {
        g_autoptr(GArray) blocks = resident_blocks(map, mappings->pdata[i], &windows_left);
        if (by_mapping || lists->len == 0)
            g_ptr_array_add(lists, g_steal_pointer(&blocks));
        else
            g_array_append_vals(lists->pdata[0], blocks->data, blocks->len);
    }
    g_ptr_array_sort(lists, compare_lengths);
    GArray *chosen = g_array_new(FALSE, FALSE, sizeof(guint64));
    for (guint i = 0; i < lists->len; i++) {
        const guint left = lists->len - i;
        add_evenly(chosen, lists->pdata[i], (most - chosen->len + left - 1) / left);
    }
    return chosen;
}
