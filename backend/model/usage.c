#include "backend/model/usage.h"

static void launch_load_clear(gpointer data)
{
    LaunchLoad *load = data;
    g_free(load->key);
    rankset_free(load->crowded_ranks);
}

GArray *launch_loads_new(void)
{
    GArray *loads = g_array_new(FALSE, TRUE, sizeof(LaunchLoad));
    g_array_set_clear_func(loads, launch_load_clear);
    return loads;
}

static void finding_free(gpointer data)
{
    Finding *finding = data;
    g_free(finding->kind);
    g_free(finding->step);
    rankset_free(finding->ranks);
    g_free(finding->message);
    g_free(finding);
}

GPtrArray *findings_new(void)
{
    return g_ptr_array_new_with_free_func(finding_free);
}

Finding *findings_add(GPtrArray *findings, const char *kind, const char *format, ...)
{
    Finding *finding = g_new(Finding, 1);
    va_list arguments;
    va_start(arguments, format);
    *finding = (Finding){g_strdup(kind), NULL, rankset_new(), g_strdup_vprintf(format, arguments)};
    va_end(arguments);
    g_ptr_array_add(findings, finding);
    return finding;
}
