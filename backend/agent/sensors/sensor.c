#include "backend/agent/sensors/sensor.h"

typedef struct {
    gpointer data;
    GDestroyNotify clear;
} KeptState;

static void kept_free(gpointer data)
{
    KeptState *kept = data;
    if (kept->clear)
        kept->clear(kept->data);
    g_free(kept->data);
    g_free(kept);
}

GHashTable *sensor_states_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, kept_free);
}

gpointer sensor_state(SensorInput *input, Fact key, gsize size, GDestroyNotify clear)
{
    KeptState *kept = g_hash_table_lookup(input->kept, GUINT_TO_POINTER(key));
    if (!kept) {
        kept = g_memdup2(&(KeptState){g_malloc0(size), clear}, sizeof *kept);
        g_hash_table_insert(input->kept, GUINT_TO_POINTER(key), kept);
    }
    return kept->data;
}

void sense_nothing(SensorInput *input G_GNUC_UNUSED)
{
}
