/* A process's TCP connections. */
#include "backend/agent/sensors/sensor.h"
#include "backend/agent/sensors/sockets.h"
#include "backend/system/proc.h"

enum {
    DESCRIPTOR_LIMIT = 8192,
};

typedef struct {
    GHashTable *bytes; /* by inode; NULL before the first look */
    guint64 total;     /* of the growth between looks, so that it does not fall when a connection closes */
} Traffic;

static void traffic_clear(gpointer traffic)
{
    g_clear_pointer(&((Traffic *)traffic)->bytes, g_hash_table_unref);
}

static Traffic *traffic_of(SensorInput *input)
{
    return sensor_state(input, FACT_TCP_BYTES, sizeof(Traffic), traffic_clear);
}

static gboolean is_inherited(const SensorInput *input, guint64 inode)
{
    const GHashTable *parents = input->parent ? traffic_of(input->parent)->bytes : NULL;
    return !parents || g_hash_table_contains((GHashTable *)parents, GSIZE_TO_POINTER(inode));
}

void sense_connections(SensorInput *input)
{
    Traffic *traffic = traffic_of(input);
    g_autoptr(GHashTable) before = g_steal_pointer(&traffic->bytes);
    traffic->bytes = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) fds = proc_list(input->pid, "fd");
    gboolean unanswered = FALSE;
    for (guint i = 0; i < MIN(fds->len, DESCRIPTOR_LIMIT); i++) {
        g_autofree char *link = proc_descriptor(input->pid, g_array_index(fds, int, i));
        const guint64 inode = sockets_inode_of(link);
        const Connection *connection = inode ? sockets_find(inode) : NULL;
        if (!connection)
            continue;
        gpointer bytes;
        if (before && g_hash_table_lookup_extended(before, GSIZE_TO_POINTER(inode), NULL, &bytes))
            traffic->total += connection->bytes - GPOINTER_TO_SIZE(bytes);
        g_hash_table_insert(traffic->bytes, GSIZE_TO_POINTER(inode), GSIZE_TO_POINTER(connection->bytes));
        unanswered |= connection->unanswered;
        if (!connection->listening && !is_inherited(input, inode))
            observation_set_text(input->observation, FACT_TCP_OWN_REMOTE, connection->remote);
    }
    observation_set_number(input->observation, FACT_TCP_BYTES, (gint64)traffic->total);
    observation_set_number(input->observation, FACT_TCP_UNANSWERED, unanswered);
}
