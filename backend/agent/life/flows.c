#include "backend/agent/life/flows.h"

#include "backend/agent/life/sockets.h"
#include "backend/system/proc.h"

enum {
    WAKE_UP_BYTES = 8, /* libraries wake their own threads with writes this small */
    LINE_BYTES = 512,
    BLOCK_BYTES = 1024,
    HEARTBEAT_BYTES = 2048,
    BULK_BYTES = 16 * 1024,
    BULK_DISK_BYTES = 1 << 20, /* the kernel counts whole pages, and large ones */
    DESCRIPTOR_LIMIT = 8192,
};

typedef struct {
    gint64 read;
    gint64 written;
    gint64 reads;
    gint64 writes;
    gint64 disk;
} Counts;

struct Flows {
    pid_t pid;
    pid_t lead; /* 0 before the first call */
    Counts process;
    Counts thread;
    GHashTable *connections; /* inode -> bytes */
};

Flows *flows_new(pid_t pid)
{
    Flows *flows = g_new0(Flows, 1);
    flows->pid = pid;
    flows->connections = g_hash_table_new(NULL, NULL);
    return flows;
}

void flows_free(Flows *flows)
{
    g_hash_table_unref(flows->connections);
    g_free(flows);
}

/* Returns the growth. */
static Counts update_counts(Counts *counts, pid_t pid, pid_t tid)
{
    g_autofree char *text = proc_read(pid, tid, "io", NULL);
    const Counts before = *counts;
    *counts = (Counts){proc_number(text, "rchar", 0), proc_number(text, "wchar", 0),
                       proc_number(text, "syscr", 0), proc_number(text, "syscw", 0),
                       proc_number(text, "read_bytes", 0) + proc_number(text, "write_bytes", 0)};
    return (Counts){counts->read - before.read, counts->written - before.written,
                    counts->reads - before.reads, counts->writes - before.writes, counts->disk - before.disk};
}

/* A loop that sleeps and reads a few bytes, with no change to show for it, is polling a file. */
static guint16 signs_of_lead(const Strand *lead, Counts grown)
{
    const gboolean in_call = lead->pose.kind == POSE_CALL || lead->pose.kind == POSE_POLL;
    const gint64 least_read = lead->wait.kind == WAIT_SLEEP && !in_call ? BLOCK_BYTES
                              : in_call                                 ? WAKE_UP_BYTES
                                                                        : 0;
    const gboolean wrote = grown.written > (in_call ? WAKE_UP_BYTES * grown.writes : 0);
    const gboolean read = grown.read > least_read * grown.reads;
    if (in_call && !grown.disk)
        return (wrote || read) << SIGN_TRAFFIC;
    if (wrote && grown.written < LINE_BYTES * grown.writes)
        return 1 << SIGN_OUTPUT;
    return (wrote || read || grown.disk > 0) << SIGN_IO;
}

static guint64 update_connections(Flows *flows, FlowChange *change)
{
    g_autoptr(GHashTable) before = g_steal_pointer(&flows->connections);
    flows->connections = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) fds = proc_list(flows->pid, "fd");
    guint64 grown = 0;
    for (guint i = 0; i < MIN(fds->len, DESCRIPTOR_LIMIT); i++) {
        g_autofree char *entry = g_strdup_printf("fd/%d", g_array_index(fds, int, i));
        g_autofree char *link = proc_link(flows->pid, entry);
        const guint64 inode = sockets_inode_of(link);
        const Connection *connection = inode ? sockets_find(inode) : NULL;
        if (!connection)
            continue;
        gpointer bytes;
        if (g_hash_table_lookup_extended(before, GSIZE_TO_POINTER(inode), NULL, &bytes))
            grown += connection->bytes - GPOINTER_TO_SIZE(bytes);
        g_hash_table_insert(flows->connections, GSIZE_TO_POINTER(inode), GSIZE_TO_POINTER(connection->bytes));
        change->unanswered |= connection->unanswered;
    }
    return grown;
}

FlowChange flows_compare(Flows *flows, const Strand *lead, gboolean others_ran)
{
    FlowChange change = {0};
    const Counts all = update_counts(&flows->process, flows->pid, 0);
    const Counts own = update_counts(&flows->thread, flows->pid, lead->tid);
    const guint64 traffic = update_connections(flows, &change);
    const gboolean comparable = flows->lead == lead->tid;
    flows->lead = lead->tid;
    if (!comparable)
        return change;
    const gboolean bulk = all.read + all.written - own.read - own.written >= BULK_BYTES ||
                          all.disk - own.disk >= BULK_DISK_BYTES;
    change.signs = signs_of_lead(lead, own) | bulk << SIGN_IO |
                   (traffic > (others_ran ? HEARTBEAT_BYTES : 0)) << SIGN_TRAFFIC;
    change.side_output = all.written > own.written;
    return change;
}
