#include "backend/agent/sensors/sensor.h"

gpointer sensor_state(SensorInput *input, Fact key, gsize size, GDestroyNotify clear)
{
    GArray *box = g_hash_table_lookup(input->kept, GUINT_TO_POINTER(key));
    if (!box) {
        box = g_array_set_size(g_array_new(FALSE, TRUE, (guint)size), 1);
        g_array_set_clear_func(box, clear);
        g_hash_table_insert(input->kept, GUINT_TO_POINTER(key), box);
    }
    return box->data;
}

void sense_nothing(SensorInput *input G_GNUC_UNUSED)
{
}
