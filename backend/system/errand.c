#include "backend/system/errand.h"

#include "backend/system/thread_limit.h"

enum {
    POOLED_LANES = LANE_OWN_THREAD,
    RETRY_MS = 100,
};

/* Few for programs, since one that is being started holds twice its descriptors. */
static const int threads[POOLED_LANES] = {[LANE_PROGRAMS] = 4, [LANE_LOOKUPS] = 16, [LANE_KEYS] = 8};

struct Errand {
    ErrandWaiter waiter;
    ErrandWork work;
    gpointer data;
    GDestroyNotify free_data;
    gint abandoned; /* atomic */
    gboolean done;
};

static void destroy(Errand *errand)
{
    errand->free_data(errand->data);
    g_free(errand);
}

static gboolean come_back(gpointer data)
{
    Errand *errand = data;
    errand->done = TRUE;
    if (errand->abandoned)
        destroy(errand);
    else
        errand->waiter.wake(errand->waiter.data);
    return G_SOURCE_REMOVE;
}

static void run_in_pool(gpointer data, G_GNUC_UNUSED gpointer pool_data)
{
    Errand *errand = data;
    if (!g_atomic_int_get(&errand->abandoned))
        errand->work(errand->data);
    g_idle_add_full(G_PRIORITY_DEFAULT, come_back, errand, NULL);
}

static void push_to_pool(Lane lane, Errand *errand)
{
    static GThreadPool *pools[POOLED_LANES];
    if (!pools[lane])
        pools[lane] = g_thread_pool_new(run_in_pool, NULL, threads[lane], FALSE, NULL);
    if (!g_thread_pool_push(pools[lane], errand, NULL) && g_thread_pool_get_num_threads(pools[lane]) == 0)
        thread_limit_reached();
}

static gpointer run_alone(gpointer data)
{
    Errand *errand = data;
    errand->work(errand->data);
    g_idle_add_full(G_PRIORITY_DEFAULT, come_back, errand, NULL);
    return NULL;
}

static gboolean start_own_thread(gpointer data)
{
    Errand *errand = data;
    if (errand->abandoned)
        return come_back(errand);
    GThread *thread = g_thread_try_new("background", run_alone, errand, NULL);
    if (thread) {
        g_thread_unref(thread);
    } else {
        thread_limit_reached();
        g_timeout_add(RETRY_MS, start_own_thread, errand);
    }
    return G_SOURCE_REMOVE;
}

Errand *errand_start(Lane lane, ErrandWaiter waiter, ErrandWork work, gpointer data, GDestroyNotify free_data)
{
    Errand *errand = g_new(Errand, 1);
    *errand = (Errand){.waiter = waiter, .work = work, .data = data, .free_data = free_data};
    if (lane == LANE_OWN_THREAD)
        start_own_thread(errand);
    else
        push_to_pool(lane, errand);
    return errand;
}

gpointer errand_result(const Errand *errand)
{
    return errand->done ? errand->data : NULL;
}

void errand_free(Errand *errand)
{
    if (errand->done)
        destroy(errand);
    else
        g_atomic_int_set(&errand->abandoned, TRUE);
}
