#include "tui/cli/padb/options.h"

void padb_options_free(PadbOptions *options)
{
    char *strings[] = {options->core,        options->executable,  options->step,
                       options->strip_below, options->strip_above, options->columns};
    for (gsize i = 0; i < G_N_ELEMENTS(strings); i++)
        g_free(strings[i]);
    g_ptr_array_unref(options->jobs);
    g_string_free(options->ranks, TRUE);
    g_clear_pointer(&options->settings, settings_free);
    g_free(options);
}
