#include "backend/judge/merged_variables.h"

#include "rmgr/base/text.h"

enum {
    SHOWN_VALUES = 8,
};

/* A variable while it is being gathered. */
typedef struct {
    MergedVariable variable;
    GPtrArray *types;
    GHashTable *by_text; /* interned -> RankSet */
    guint distinct;      /* values, addresses aside */
} Gathered;

static void value_clear(gpointer value)
{
    rankset_free(((MergedValue *)value)->ranks);
}

static void merged_clear(gpointer data)
{
    MergedVariable *variable = data;
    g_free(variable->type);
    g_array_unref(variable->values);
}

static void gathered_free(gpointer data)
{
    Gathered *gathered = data;
    g_ptr_array_unref(gathered->types);
    g_hash_table_unref(gathered->by_text);
    g_free(gathered);
}

static Gathered *gathered_new(const Variable *variable)
{
    Gathered *gathered = g_new0(Gathered, 1);
    gathered->variable = (MergedVariable){.name = variable->name,
                                          .is_argument = variable->is_argument,
                                          .values = g_array_new(FALSE, FALSE, sizeof(MergedValue))};
    g_array_set_clear_func(gathered->variable.values, value_clear);
    gathered->types = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    gathered->by_text = g_hash_table_new(NULL, NULL);
    return gathered;
}

static void gather(Gathered *gathered, const Variable *variable, guint rank)
{
    RankSet *ranks = g_hash_table_lookup(gathered->by_text, variable->value);
    if (!ranks) {
        const MergedValue value = {variable->value, ranks = rankset_new()};
        g_array_append_val(gathered->variable.values, value);
        g_hash_table_insert(gathered->by_text, variable->value, ranks);
    }
    rankset_add(ranks, rank);
    if (gathered->types->len < SHOWN_VALUES && !g_ptr_array_find(gathered->types, variable->type, NULL))
        g_ptr_array_add(gathered->types, variable->type);
}

static char *without_addresses(const char *text)
{
    GString *bare = g_string_new(NULL);
    for (gboolean quoted = FALSE; *text; text++) {
        quoted ^= *text == '"' || *text == '\'';
        g_string_append_c(bare, *text);
        if (!quoted && g_str_has_prefix(text, "0x"))
            text += 1 + strspn(text + 2, "0123456789abcdef");
    }
    return g_string_free(bare, FALSE);
}

static gint commonest_first(gconstpointer first, gconstpointer second)
{
    return (gint)rankset_count(((const MergedValue *)second)->ranks) -
           (gint)rankset_count(((const MergedValue *)first)->ranks);
}

static void finish(Gathered *gathered, guint rank_count)
{
    MergedVariable *variable = &gathered->variable;
    g_autoptr(GHashTable) distinct = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    guint holders = 0;
    for (guint i = 0; i < variable->values->len; i++) {
        const MergedValue *value = &g_array_index(variable->values, MergedValue, i);
        g_hash_table_add(distinct, without_addresses(value->text));
        holders += rankset_count(value->ranks);
    }
    g_array_sort(variable->values, commonest_first);
    gathered->distinct = g_hash_table_size(distinct) + (holders < rank_count);
    variable->is_shared = variable->values->len == 1 && holders == rank_count;
    variable->type = g_strjoinv(" | ", (GStrv)gathered->types->pdata);
}

static guint place_of(const Gathered *gathered)
{
    return gathered->distinct > 1 ? gathered->distinct : G_MAXINT - (gathered->variable.is_argument ? 1 : 0);
}

static gint differing_first(gconstpointer first, gconstpointer second)
{
    return (gint)place_of(*(Gathered *const *)first) - (gint)place_of(*(Gathered *const *)second);
}

static gint lowest_rank_first(gconstpointer first, gconstpointer second)
{
    return (gint)((const FrameVariables *)first)->rank - (gint)((const FrameVariables *)second)->rank;
}

GArray *variables_merge(const GArray *frames)
{
    g_autoptr(GArray) sorted = g_array_copy((GArray *)frames);
    g_array_sort(sorted, lowest_rank_first);
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(gathered_free);
    g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
    g_autoptr(RankSet) ranks = rankset_new();
    for (guint i = 0; i < sorted->len; i++) {
        const FrameVariables *frame = &g_array_index(sorted, FrameVariables, i);
        rankset_add(ranks, frame->rank);
        for (guint j = 0; frame->variables && j < frame->variables->len; j++) {
            const Variable *variable = &g_array_index(frame->variables, Variable, j);
            if (variable->frame != frame->frame)
                continue;
            if (!g_hash_table_contains(by_name, variable->name)) {
                g_ptr_array_add(all, gathered_new(variable));
                g_hash_table_insert(by_name, variable->name, all->pdata[all->len - 1]);
            }
            gather(g_hash_table_lookup(by_name, variable->name), variable, frame->rank);
        }
    }
    for (guint i = 0; i < all->len; i++)
        finish(all->pdata[i], rankset_count(ranks));
    g_ptr_array_sort(all, differing_first);
    GArray *merged = g_array_sized_new(FALSE, FALSE, sizeof(MergedVariable), all->len);
    g_array_set_clear_func(merged, merged_clear);
    for (guint i = 0; i < all->len; i++)
        g_array_append_val(merged, ((Gathered *)all->pdata[i])->variable);
    return merged;
}

char *merged_variable_format(const MergedVariable *variable)
{
    const GArray *values = variable->values;
    if (variable->is_shared)
        return g_strdup(g_array_index(values, MergedValue, 0).text);
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < MIN(values->len, SHOWN_VALUES); i++) {
        const MergedValue *value = &g_array_index(values, MergedValue, i);
        g_autofree char *ranks = rankset_format_brief(value->ranks, RANKSET_BRIEF);
        g_string_append_printf(text, "%s%s (rank%s %s)", i ? ", " : "", value->text,
                               text_plural(rankset_count(value->ranks)), ranks);
    }
    if (values->len > SHOWN_VALUES)
        g_string_append_printf(text, ", and %u more", values->len - SHOWN_VALUES);
    return g_string_free(text, FALSE);
}
