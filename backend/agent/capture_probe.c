#include "backend/agent/capture_probe.h"

#include "backend/agent/proc.h"

#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    PATIENCE = 200 * 1000, /* microseconds */
    LATE_PATIENCE = 5 * 1000,
};

struct MemoryProbe {
    pid_t *pids;
    GMutex lock; /* guards the rest */
    GCond finished;
    pid_t tid;
    guint count;
    guint answered;
};

static void clear(gpointer data)
{
    MemoryProbe *probe = data;
    g_mutex_clear(&probe->lock);
    g_cond_clear(&probe->finished);
    g_free(probe->pids);
}

void memory_probe_unref(MemoryProbe *probe)
{
    g_atomic_rc_box_release_full(probe, clear);
}

static gpointer read_each(gpointer data)
{
    MemoryProbe *probe = data;
    char byte = 0;
    /* The read fails, but only once it has had the lock. */
    const struct iovec local = {&byte, 1};
    const struct iovec remote = {NULL, 1};
    g_mutex_lock(&probe->lock);
    probe->tid = (pid_t)syscall(SYS_gettid);
    for (; probe->answered < probe->count; probe->answered++) {
        g_mutex_unlock(&probe->lock);
        process_vm_readv(probe->pids[probe->answered], &local, 1, &remote, 1, 0);
        g_mutex_lock(&probe->lock);
    }
    g_cond_signal(&probe->finished);
    g_mutex_unlock(&probe->lock);
    memory_probe_unref(probe);
    return NULL;
}

/* Tells a probe that is blocked from one that merely waits for a processor. */
static gboolean is_blocked(const MemoryProbe *probe)
{
    ProcStat stat;
    return probe->tid && proc_stat(getpid(), probe->tid, &stat) && stat.state == 'D';
}

static guint await(MemoryProbe *probe, gint64 deadline)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&probe->lock);
    while (probe->answered < probe->count) {
        const guint before = probe->answered;
        const gint64 now = g_get_monotonic_time();
        if (!g_cond_wait_until(&probe->finished, &probe->lock,
                               now + (now < deadline ? PATIENCE : LATE_PATIENCE)) &&
            probe->answered == before && is_blocked(probe)) {
            probe->count = before + 1;
            break;
        }
    }
    return probe->answered;
}

guint memory_probe_run(const pid_t *pids, guint count, gint64 deadline, MemoryProbe **stuck)
{
    MemoryProbe *probe = g_atomic_rc_box_new0(MemoryProbe);
    probe->pids = g_memdup2(pids, count * sizeof *pids);
    probe->count = count;
    g_mutex_init(&probe->lock);
    g_cond_init(&probe->finished);
    g_thread_unref(g_thread_new("ranktop-probe", read_each, g_atomic_rc_box_acquire(probe)));
    const guint answered = await(probe, deadline);
    if (answered < count)
        *stuck = probe;
    else
        memory_probe_unref(probe);
    return answered;
}

gboolean memory_probe_is_stuck(MemoryProbe *probe)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&probe->lock);
    return probe->answered < probe->count;
}
