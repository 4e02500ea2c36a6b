/* The text of a file in /proc, parts of which a process chooses itself. */
#include "backend/agent/detail.h"
#include "backend/system/proc.h"
#include "rmgr/launchers/program.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GString) text = g_string_new_len((const char *)data, (gssize)size);
    ProcStat stat;
    if (proc_parse_stat(text->str, &stat))
        g_assert_nonnull(memchr(stat.name, '\0', sizeof stat.name));
    proc_number(text->str, "TracerPid", 0);
    program_maps_communication(text->str);
    g_auto(GStrv) words = proc_split(text->str, text->len);
    for (char **word = words; *word; word++)
        g_free(detail_mask(*word));
    return 0;
}
