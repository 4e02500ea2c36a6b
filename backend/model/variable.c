#include "backend/model/variable.h"

#include "backend/model/look.h"

static void variable_clear(gpointer data)
{
    Variable *variable = data;
    g_ref_string_release(variable->name);
    g_ref_string_release(variable->type);
    g_ref_string_release(variable->value);
}

GArray *variables_new(void)
{
    GArray *variables = g_array_new(FALSE, FALSE, sizeof(Variable));
    g_array_set_clear_func(variables, variable_clear);
    return variables;
}

void variables_add(GArray *variables, guint frame, gboolean is_argument, const char *name, const char *type,
                   const char *value)
{
    const Variable variable = {frame, is_argument, g_ref_string_new_intern(name),
                               g_ref_string_new_intern(type), g_ref_string_new_intern(value)};
    g_array_append_val(variables, variable);
}

RankVariables *rank_variables_new(void)
{
    RankVariables *variables = g_new0(RankVariables, 1);
    variables->threads = threads_new();
    return variables;
}

void rank_variables_free(RankVariables *variables)
{
    if (!variables)
        return;
    g_array_unref(variables->threads);
    interned_set(&variables->note, NULL);
    g_free(variables);
}
