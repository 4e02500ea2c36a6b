#include "backend/transport/io/errand.h"

#include "backend/system/thread_limit.h"

/* Few for programs, since one that is being started holds twice its descriptors. */
static const int threads[LANE_COUNT] = {[LANE_PROGRAMS] = 4, [LANE_LOOKUPS] = 16, [LANE_KEYS] = 8};

struct Errand {
    Task *waiter;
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
        task_wake(errand->waiter);
    return G_SOURCE_REMOVE;
}

static void run(gpointer data, G_GNUC_UNUSED gpointer pool_data)
{
    Errand *errand = data;
    if (!g_atomic_int_get(&errand->abandoned))
        errand->work(errand->data);
    g_idle_add_full(G_PRIORITY_DEFAULT, come_back, errand, NULL);
}

Errand *errand_start(Lane lane, Task *waiter, ErrandWork work, gpointer data, GDestroyNotify free_data)
{
    static GThreadPool *pools[LANE_COUNT];
    if (!pools[lane])
        pools[lane] = g_thread_pool_new(run, NULL, threads[lane], FALSE, NULL);
    Errand *errand = g_new(Errand, 1);
    *errand = (Errand){.waiter = waiter, .work = work, .data = data, .free_data = free_data};
    if (!g_thread_pool_push(pools[lane], errand, NULL) && g_thread_pool_get_num_threads(pools[lane]) == 0)
        thread_limit_reached();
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
