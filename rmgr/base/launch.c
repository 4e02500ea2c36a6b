#include "rmgr/base/launch.h"

Launch *launch_new(const char *launcher)
{
    Launch *launch = g_new0(Launch, 1);
    launch->launcher = g_strdup(launcher);
    launch->variables = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return launch;
}

void launch_free(Launch *launch)
{
    if (!launch)
        return;
    g_free(launch->launcher);
    g_free(launch->key);
    g_free(launch->family);
    g_free(launch->program);
    g_free(launch->output_path);
    g_strfreev(launch->hosts);
    g_hash_table_unref(launch->variables);
    g_free(launch);
}
