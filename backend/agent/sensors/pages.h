/* Which pages of a process can be read without side effects, from /proc/PID/pagemap. */
#pragma once

#include "backend/inspect/unwind/target.h"

#include <sys/types.h>

typedef struct PageMap PageMap;

/* Never NULL; where the map cannot be read, no page is in it. */
PageMap *page_map_open(pid_t pid);
void page_map_free(PageMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PageMap, page_map_free)

/* Whether that address is in a resident page: one that the process alone has written, unless `shared`. */
gboolean page_map_has(const PageMap *map, guint64 address, gboolean shared);

/* The addresses (guint64) of at most `most` blocks of 4 KB in such pages of `mappings` (Mapping), or in
 * resident shared memory. If there are more, they are spread evenly: over all of them, or `by_mapping`, with
 * an equal share for each mapping that needs one. */
GArray *page_map_choose(const PageMap *map, const GPtrArray *mappings, guint most, gboolean by_mapping);

/* Memory with no device or disk behind it that several processes map. */
gboolean mapping_is_shared_memory(const Mapping *mapping);
