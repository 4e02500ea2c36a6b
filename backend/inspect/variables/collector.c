#include "backend/inspect/variables/collector.h"

enum {
    NAME_LIMIT = 120,
};

void collector_begin_frame(Collector *collector, guint frame)
{
    collector->frame = frame;
    collector->frame_start = collector->variables->len;
}

gboolean collector_begin_value(Collector *collector, const char *name)
{
    const GArray *variables = collector->variables;
    for (guint i = collector->frame_start; i < variables->len; i++)
        if (g_str_equal(g_array_index(variables, Variable, i).name, name))
            return FALSE;
    const gboolean full = variables->len - collector->frame_start >= FRAME_VARIABLE_LIMIT ||
                          variables->len >= RANK_VARIABLE_LIMIT;
    collector->cut |= full;
    collector->misses = collector->copy ? collector->copy->misses : 0;
    return !full;
}

void collector_add(Collector *collector, const char *name, gboolean is_argument, char *type, char *value)
{
    g_autofree char *short_name = g_strndup(name, NAME_LIMIT);
    const gboolean missed =
        collector->unsure || (collector->copy && collector->copy->misses > collector->misses);
    variables_add(collector->variables, collector->frame, is_argument, short_name, type,
                  missed ? "<changing>" : value);
    g_free(type);
    g_free(value);
}
