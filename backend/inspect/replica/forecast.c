#include "backend/inspect/replica/forecast.h"

/* A mapping's key -> a GArray of guint64 distances from its start. */
struct Forecast {
    GHashTable *table;
};

Forecast *forecast_new(void)
{
    Forecast *forecast = g_new(Forecast, 1);
    forecast->table = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    return forecast;
}

void forecast_free(Forecast *forecast)
{
    g_hash_table_unref(forecast->table);
    g_free(forecast);
}

/* NULL if nothing names it. A library's zeroed variables have no name, but lie just behind its others. */
static gpointer key_of(const Target *target, const Mapping *mapping)
{
    const gboolean follows =
        mapping != (const Mapping *)target->mappings->data && mapping[-1].end == mapping->start;
    const Mapping *named = !mapping->path && follows ? mapping - 1 : mapping;
    if (!named->path || (!named->inode && strcmp(named->path, "[heap]") != 0))
        return NULL;
    return GSIZE_TO_POINTER(((guint64)g_str_hash(named->path) << 32) + named->offset + 1 +
                            (named != mapping));
}

void forecast_set(Forecast *forecast, const Target *target, const GArray *addresses)
{
    g_hash_table_remove_all(forecast->table);
    for (guint i = 0; i < addresses->len; i++) {
        const Mapping *mapping = target_mapping_at(target, g_array_index(addresses, guint64, i));
        gpointer key = mapping ? key_of(target, mapping) : NULL;
        if (!key)
            continue;
        GArray *distances = g_hash_table_lookup(forecast->table, key);
        if (!distances)
            g_hash_table_insert(forecast->table, key, distances = g_array_new(FALSE, FALSE, sizeof(guint64)));
        const guint64 distance = g_array_index(addresses, guint64, i) - mapping->start;
        g_array_append_val(distances, distance);
    }
}

void forecast_apply(const Forecast *forecast, const Target *target, GArray *addresses)
{
    for (guint i = 0; i < target->mappings->len; i++) {
        const Mapping *mapping = &g_array_index(target->mappings, Mapping, i);
        const GArray *distances = g_hash_table_lookup(forecast->table, key_of(target, mapping));
        for (guint j = 0; distances && j < distances->len; j++) {
            const guint64 address = mapping->start + g_array_index(distances, guint64, j);
            if (address < mapping->end)
                g_array_append_val(addresses, address);
        }
    }
}
