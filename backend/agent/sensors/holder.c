/* Follows a wait on a file, lock, pipe or socket to the process at its other end. */
#include "backend/agent/sensors/holder.h"

#include "backend/agent/sensors/sensor.h"
#include "backend/agent/sensors/sockets.h"
#include "backend/system/proc.h"

#include <fcntl.h>

enum {
    DESCRIPTOR_LIMIT = 200000,
    ANCESTOR_LIMIT = 64,
    TABLE_LIFE = G_USEC_PER_SEC,
    SEARCH_AGAIN_AFTER = 30 * G_USEC_PER_SEC,
};

typedef struct {
    pid_t pid;
    int fd;
} Descriptor;

static GHashTable *descriptors; /* what a link in /proc/PID/fd says -> GArray of Descriptor */
static gint64 descriptors_end;

static guint add_descriptors(pid_t pid)
{
    g_autoptr(GArray) fds = proc_list(pid, "fd");
    for (guint i = 0; i < fds->len; i++) {
        const Descriptor descriptor = {pid, g_array_index(fds, int, i)};
        g_autofree char *object = proc_descriptor(pid, descriptor.fd);
        if (object && !g_hash_table_contains(descriptors, object))
            g_hash_table_insert(descriptors, g_strdup(object), g_array_new(FALSE, FALSE, sizeof(Descriptor)));
        if (object)
            g_array_append_val(g_hash_table_lookup(descriptors, object), descriptor);
    }
    return fds->len;
}

/* One table serves all the ranks that wait at a time. Reading the links never touches their files. */
static const GArray *users_of(const char *object)
{
    if (g_get_monotonic_time() >= descriptors_end) {
        g_clear_pointer(&descriptors, g_hash_table_unref);
        descriptors = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
        g_autoptr(GArray) pids = proc_all();
        for (guint i = pids->len, count = 0; i-- > 0 && count < DESCRIPTOR_LIMIT;)
            count += add_descriptors(g_array_index(pids, pid_t, i));
        descriptors_end = g_get_monotonic_time() + TABLE_LIFE;
    }
    return g_hash_table_lookup(descriptors, object);
}

static char *read_fdinfo(pid_t pid, int fd)
{
    g_autofree char *entry = g_strdup_printf("fdinfo/%d", fd);
    return proc_read(pid, 0, entry, NULL);
}

static int access_mode(const char *fdinfo)
{
    g_autofree char *flags = proc_field(fdinfo, "flags");
    return flags ? (int)(g_ascii_strtoull(flags, NULL, 8) & O_ACCMODE) : -1;
}

/* The newest process that has the other end, or the lock. */
static pid_t find_user(const char *object, const KernelWait *wait, pid_t pid)
{
    g_autofree char *own = read_fdinfo(pid, wait->fd);
    const GArray *users = users_of(object);
    for (guint i = 0; users && i < users->len; i++) {
        const Descriptor *user = &g_array_index(users, Descriptor, i);
        g_autofree char *info = user->pid == pid ? NULL : read_fdinfo(user->pid, user->fd);
        if (info && (wait->kind == WAIT_FILE_LOCK
                         ? strstr(info, "lock:") && !strstr(info, "->")
                         : wait->kind == WAIT_SOCKET || access_mode(info) != access_mode(own)))
            return user->pid;
    }
    return 0;
}

/* In /proc/locks, the lines of those that wait, marked "->", follow the holder's. It names other users' too.
 */
static pid_t find_lock_holder(pid_t pid)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents("/proc/locks", &text, NULL, NULL))
        return 0;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    pid_t holder = 0;
    for (guint i = 0; lines[i]; i++) {
        const char *mode =
            strstr(lines[i], " WRITE ") ? strstr(lines[i], " WRITE ") : strstr(lines[i], " READ ");
        const pid_t named = mode ? (pid_t)g_ascii_strtoll(mode + strlen(" READ "), NULL, 10) : 0;
        if (!strstr(lines[i], "->"))
            holder = named;
        else if (named == pid)
            return holder;
    }
    return 0;
}

pid_t holder_of_socket(guint64 inode, pid_t pid)
{
    const guint64 peer = sockets_peer(inode);
    g_autofree char *name = g_strdup_printf("socket:[%" G_GUINT64_FORMAT "]", peer);
    return peer ? find_user(name, &(KernelWait){.kind = WAIT_SOCKET}, pid) : 0;
}

static pid_t find_holder(const char *object, const KernelWait *wait, pid_t pid)
{
    ProcStat stat;
    if (wait->kind == WAIT_FILE_LOCK) {
        const pid_t holder = find_lock_holder(pid);
        return holder > 0 && proc_stat(holder, 0, &stat) ? holder : find_user(object, wait, pid);
    }
    if (wait->kind == WAIT_PIPE)
        return find_user(object, wait, pid);
    return wait->kind == WAIT_SOCKET ? holder_of_socket(sockets_inode_of(object), pid) : 0;
}

/* Kept from look to look, since the search is costly. */
typedef struct {
    char *object;
    guint looks; /* in a row at which the wait was for this object */
    gint64 searched_at;
    pid_t pid; /* of the holder; 0 if none is known */
} Holder;

static void holder_clear(gpointer holder)
{
    g_free(((Holder *)holder)->object);
    *(Holder *)holder = (Holder){0};
}

/* A healthy rank passes through waits all the time, so the search is made only for one that lasts. */
static void update(Holder *holder, const SensorInput *input)
{
    g_autofree char *object = sensor_wait_object(input);
    if (!object || g_strcmp0(object, holder->object) != 0) {
        holder_clear(holder);
        holder->object = g_steal_pointer(&object);
    }
    const gint64 now = g_get_monotonic_time();
    const gboolean is_lock = input->wait.kind == WAIT_FILE_LOCK;
    const gint64 age_limit = is_lock && holder->pid ? 2 * TABLE_LIFE : SEARCH_AGAIN_AFTER;
    if (holder->object && (++holder->looks > 2 || is_lock) &&
        (!holder->searched_at || now - holder->searched_at > age_limit)) {
        holder->pid = find_holder(holder->object, &input->wait, input->pid);
        holder->searched_at = now;
    }
}

static gboolean descends_from(pid_t pid, pid_t ancestor)
{
    ProcStat stat;
    for (guint i = 0; i < ANCESTOR_LIMIT && pid > 1 && proc_stat(pid, 0, &stat); i++) {
        pid = stat.parent;
        if (pid == ancestor)
            return TRUE;
    }
    return FALSE;
}

void sense_holder(SensorInput *input)
{
    Observation *observation = input->observation;
    const KernelWait *wait = &input->wait;
    Holder *holder = sensor_state(input, FACT_HOLDER, sizeof *holder, holder_clear);
    update(holder, input);
    observation_set_text(observation, FACT_OBJECT, holder->object);
    const Connection *connection = wait->kind == WAIT_SOCKET && holder->looks > 1
                                       ? sockets_find(sockets_inode_of(holder->object))
                                       : NULL;
    if (connection) {
        observation_set_text(observation, FACT_SOCKET_LOCAL, connection->local);
        observation_set_text(observation, FACT_SOCKET_REMOTE,
                             connection->listening ? NULL : connection->remote);
    }
    const pid_t pid = wait->kind == WAIT_FUTEX && wait->shared ? wait->target : holder->pid;
    ProcStat stat;
    if (!pid)
        return;
    observation_set_number(observation, FACT_HOLDER, pid);
    observation_set_text(observation, FACT_HOLDER_NAME, proc_stat(pid, 0, &stat) ? stat.name : NULL);
    observation_set_number(observation, FACT_HOLDER_ABOVE, descends_from(input->pid, pid));
    observation_set_number(observation, FACT_HOLDER_BELOW, descends_from(pid, input->pid));
}

void sense_target(SensorInput *input)
{
    const pid_t target = input->wait.target;
    ProcStat stat;
    if (!target || !proc_stat(target, 0, &stat))
        return;
    observation_set_text(input->observation, FACT_TARGET_NAME, stat.name);
    observation_set_number(input->observation, FACT_TARGET_IS_THREAD, proc_stat(input->pid, target, &stat));
}
