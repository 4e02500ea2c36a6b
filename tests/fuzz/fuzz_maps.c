/* /proc/PID/maps, in which users choose the paths. */
#include "backend/agent/capture/capture_target.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    g_autoptr(GArray) mappings = mappings_parse(text);
    const Target target = {.mappings = mappings};
    for (guint i = 0; i < mappings->len; i++) {
        const Mapping *mapping = &g_array_index(mappings, Mapping, i);
        const Mapping *first = target_first_mapping(&target, mapping);
        g_assert_true(mapping->start < mapping->end);
        g_assert_true(!first || (first <= mapping && first->offset == 0));
    }
    return 0;
}
