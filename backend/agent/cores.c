#include "backend/agent/cores.h"

#include <glib.h>
#include <unistd.h>

char *cores_describe(void)
{
    GString *cores = g_string_new(NULL);
    const long count = sysconf(_SC_NPROCESSORS_CONF);
    for (long cpu = 0; cpu < count; cpu++) {
        g_autofree char *path =
            g_strdup_printf("/sys/devices/system/cpu/cpu%ld/topology/thread_siblings_list", cpu);
        g_autofree char *siblings = NULL;
        if (g_file_get_contents(path, &siblings, NULL, NULL) && g_ascii_strtoll(siblings, NULL, 10) == cpu)
            g_string_append_printf(cores, "%s%s", cores->len ? " " : "", g_strstrip(siblings));
    }
    return g_string_free(cores->len ? cores : g_string_assign(cores, "unknown"), FALSE);
}
