#include "backend/agent/fetch.h"

#include "backend/system/proc.h"
#include "backend/system/thread_limit.h"

#include <sys/stat.h>
#include <unistd.h>

enum {
    FILE_SIZE_LIMIT = 16 << 20,
    CHECK_MICROSECONDS = 50 * 1000,
    CHECKS_UNTIL_BLOCKED = 4,
    CHECK_LIMIT = 100, /* on a node so busy that the readers hardly run */
};

struct Fetch {
    pid_t pid;
    pid_t tid;
    char *name; /* below /proc/PID; or else */
    char *path;
    char *bytes;
    gsize length;
    int done;
    pid_t reader; /* the thread, once one has taken it */
    guint checks_asleep;
};

static GMutex lock;
static GCond all_done;
static GThreadPool *readers;
static GQueue awaited = G_QUEUE_INIT; /* Fetch that have neither ended nor been found blocked */
static int blocked_readers;

static void fetch_clear(gpointer data)
{
    Fetch *fetch = data;
    g_free(fetch->name);
    g_free(fetch->path);
    g_free(fetch->bytes);
}

void fetch_free(Fetch *fetch)
{
    if (fetch)
        g_atomic_rc_box_release_full(fetch, fetch_clear);
}

static void read_bytes(Fetch *fetch)
{
    struct stat about;
    if (fetch->name)
        fetch->bytes = proc_read(fetch->pid, fetch->tid, fetch->name, &fetch->length);
    else if (stat(fetch->path, &about) == 0 && S_ISREG(about.st_mode) && about.st_size <= FILE_SIZE_LIMIT)
        g_file_get_contents(fetch->path, &fetch->bytes, &fetch->length, NULL);
}

static void run(gpointer data, gpointer unused G_GNUC_UNUSED)
{
    g_autoptr(Fetch) fetch = data;
    g_atomic_int_set(&fetch->reader, gettid());
    read_bytes(fetch);

    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&lock);
    g_atomic_int_set(&fetch->done, TRUE);
    if (!g_queue_remove(&awaited, fetch))
        blocked_readers--;
    if (g_queue_is_empty(&awaited))
        g_cond_broadcast(&all_done);
}

static Fetch *submit(Fetch order)
{
    Fetch *fetch = g_atomic_rc_box_dup(sizeof order, &order);
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&lock);
    if (!readers)
        readers = g_thread_pool_new(run, NULL, 1, FALSE, NULL);
    g_queue_push_tail(&awaited, fetch);
    if (!g_thread_pool_push(readers, g_atomic_rc_box_acquire(fetch), NULL))
        thread_limit_exit();
    return fetch;
}

Fetch *fetch_start(pid_t pid, pid_t tid, const char *name)
{
    return submit((Fetch){.pid = pid, .tid = tid, .name = g_strdup(name)});
}

Fetch *fetch_start_file(pid_t pid, const char *path)
{
    return submit(
        (Fetch){.path = g_strdup_printf("/proc/%d/%s/%s", pid, path[0] == '/' ? "root" : "cwd", path)});
}

/* A reader that only waits for a core is not blocked. Returns whether any is asleep. */
static gboolean give_up_on_blocked(void)
{
    gboolean any = FALSE;
    for (GList *link = awaited.head, *next; link; link = next) {
        Fetch *fetch = link->data;
        next = link->next;
        pid_t reader = g_atomic_int_get(&fetch->reader);
        ProcStat stat;
        if (!reader || !proc_stat(getpid(), reader, &stat) || stat.state != 'D')
            continue;
        any = TRUE;
        if (++fetch->checks_asleep == CHECKS_UNTIL_BLOCKED) {
            g_queue_delete_link(&awaited, link);
            blocked_readers++;
        }
    }
    return any;
}

void fetch_settle(void)
{
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&lock);
    for (guint checks = 0; !g_queue_is_empty(&awaited) && checks < CHECK_LIMIT; checks++)
        if (!g_cond_wait_until(&all_done, &lock, g_get_monotonic_time() + CHECK_MICROSECONDS) &&
            give_up_on_blocked())
            g_thread_pool_set_max_threads(readers, blocked_readers + (int)awaited.length + 1, NULL);
    if (readers)
        g_thread_pool_set_max_threads(readers, blocked_readers + 1, NULL);
}

gboolean fetch_done(const Fetch *fetch)
{
    return g_atomic_int_get(&fetch->done);
}

const char *fetch_bytes(const Fetch *fetch, gsize *length)
{
    const char *bytes = fetch_done(fetch) ? fetch->bytes : NULL;
    if (length)
        *length = bytes ? fetch->length : 0;
    return bytes;
}

GStrv fetch_words(const Fetch *fetch)
{
    gsize length;
    const char *bytes = fetch_bytes(fetch, &length);
    return proc_split(bytes, length);
}
