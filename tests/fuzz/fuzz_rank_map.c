/* Map files. One that is taken has every rank. */
#include "rmgr/base/hostlist.h"
#include "rmgr/base/rank_map.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    g_autoptr(GArray) nodes = hostfile_parse("n01:4\nn02:4", "hosts", NULL);
    g_autoptr(GArray) map = rank_map_parse(&(MapRoom){nodes, 6}, text, "map", NULL);
    g_assert_true(!map || map->len == 6);
    return 0;
}
