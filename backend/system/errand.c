#include "backend/system/errand.h"

#include "backend/system/proc.h"
#include "backend/system/thread_limit.h"

#include <unistd.h>

enum {
    POOLED_LANES = LANE_OWN_THREAD,
    RETRY_MS = 100,
    CHECK_MICROSECONDS = 50 * 1000,
    CHECKS_UNTIL_BLOCKED = 4,
    CHECK_LIMIT = 100, /* on a node so busy that the threads hardly run */
};

/* Few for programs, since one that is being started holds twice its descriptors. */
static const int threads[POOLED_LANES] = {
    [LANE_PROGRAMS] = 4, [LANE_LOOKUPS] = 16, [LANE_KEYS] = 8, [LANE_PROC] = 1};

struct Errand {
    Lane lane;
    ErrandWaiter waiter;
    ErrandWork work;
    gpointer data;
    GDestroyNotify free_data;
    gint abandoned; /* atomic, and set under the lock; so is `done` */
    gint done;
    pid_t thread; /* atomic; 0 until one has taken it */
    guint checks_asleep;
};

static GThreadPool *pools[POOLED_LANES];
static GMutex lock;
static GCond finished;
static GQueue unsettled = G_QUEUE_INIT; /* Errand in LANE_PROC, neither done nor found blocked */
static int blocked;

static void destroy(Errand *errand)
{
    errand->free_data(errand->data);
    g_free(errand);
}

static gboolean come_back(gpointer data)
{
    Errand *errand = data;
    g_mutex_lock(&lock);
    const Errand was = *errand;
    g_atomic_int_set(&errand->done, TRUE);
    if (was.lane == LANE_PROC && !g_queue_remove(&unsettled, errand))
        blocked--;
    if (was.lane != LANE_PROC || g_queue_is_empty(&unsettled))
        g_cond_broadcast(&finished);
    g_mutex_unlock(&lock);
    if (was.abandoned)
        destroy(errand);
    else if (was.waiter.wake)
        was.waiter.wake(was.waiter.data);
    return G_SOURCE_REMOVE;
}

static gpointer run(gpointer data)
{
    Errand *errand = data;
    g_atomic_int_set(&errand->thread, gettid());
    if (!g_atomic_int_get(&errand->abandoned))
        errand->work(errand->data);
    if (errand->waiter.wake)
        g_idle_add_full(G_PRIORITY_DEFAULT, come_back, errand, NULL);
    else
        come_back(errand);
    return NULL;
}

static void run_in_pool(gpointer errand, G_GNUC_UNUSED gpointer pool_data)
{
    run(errand);
}

static void push_to_pool(Errand *errand)
{
    const Lane lane = errand->lane;
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&lock);
    if (!pools[lane])
        pools[lane] = g_thread_pool_new(run_in_pool, NULL, threads[lane], FALSE, NULL);
    if (lane == LANE_PROC)
        g_queue_push_tail(&unsettled, errand);
    if (g_thread_pool_push(pools[lane], errand, NULL))
        return;
    if (lane == LANE_PROC)
        thread_limit_exit();
    if (g_thread_pool_get_num_threads(pools[lane]) == 0)
        thread_limit_reached();
}

static gboolean start_own_thread(gpointer data)
{
    Errand *errand = data;
    if (errand->abandoned)
        return come_back(errand);
    GThread *thread = g_thread_try_new("background", run, errand, NULL);
    if (thread) {
        g_thread_unref(thread);
    } else if (errand->waiter.wake) {
        thread_limit_reached();
        g_timeout_add(RETRY_MS, start_own_thread, errand);
    } else {
        run(errand);
    }
    return G_SOURCE_REMOVE;
}

Errand *errand_start(Lane lane, ErrandWaiter waiter, ErrandWork work, gpointer data, GDestroyNotify free_data)
{
    Errand *errand = g_new(Errand, 1);
    *errand = (Errand){.lane = lane, .waiter = waiter, .work = work, .data = data, .free_data = free_data};
    if (lane == LANE_OWN_THREAD)
        start_own_thread(errand);
    else
        push_to_pool(errand);
    return errand;
}

gpointer errand_result(const Errand *errand)
{
    return g_atomic_int_get(&errand->done) ? errand->data : NULL;
}

gpointer errand_await(const Errand *errand, gint64 microseconds)
{
    const gint64 deadline = g_get_monotonic_time() + microseconds;
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&lock);
    while (!errand->done && g_cond_wait_until(&finished, &lock, deadline))
        continue;
    return errand_result(errand);
}

/* A thread that only waits for a core is not blocked. Returns whether any is asleep. */
static gboolean give_up_on_blocked(void)
{
    gboolean any = FALSE;
    for (GList *link = unsettled.head, *next; link; link = next) {
        Errand *errand = link->data;
        next = link->next;
        const pid_t thread = g_atomic_int_get(&errand->thread);
        ProcStat stat;
        if (!thread || !proc_stat(getpid(), thread, &stat) || stat.state != 'D')
            continue;
        any = TRUE;
        if (++errand->checks_asleep == CHECKS_UNTIL_BLOCKED) {
            g_queue_delete_link(&unsettled, link);
            blocked++;
        }
    }
    return any;
}

void errands_settle(void)
{
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&lock);
    GThreadPool *pool = pools[LANE_PROC];
    for (guint checks = 0; !g_queue_is_empty(&unsettled) && checks < CHECK_LIMIT; checks++)
        if (!g_cond_wait_until(&finished, &lock, g_get_monotonic_time() + CHECK_MICROSECONDS) &&
            give_up_on_blocked())
            g_thread_pool_set_max_threads(pool, blocked + (int)unsettled.length + 1, NULL);
    if (pool)
        g_thread_pool_set_max_threads(pool, blocked + 1, NULL);
}

void errand_free(Errand *errand)
{
    if (!errand)
        return;
    g_mutex_lock(&lock);
    const gboolean done = errand->done;
    g_atomic_int_set(&errand->abandoned, TRUE);
    g_mutex_unlock(&lock);
    if (done)
        destroy(errand);
}
