#include "backend/system/background.h"

#include "backend/system/thread_limit.h"

enum {
    RETRY_MS = 100,
};

typedef struct {
    const BackgroundSteps *steps;
    gpointer task;
    GCancellable *cancel;
    guint deadline; /* 0 once it has passed */
} Run;

static gboolean on_deadline(gpointer data)
{
    Run *run = data;
    run->deadline = 0;
    if (!g_cancellable_is_cancelled(run->cancel))
        run->steps->done(run->task, TRUE);
    return G_SOURCE_REMOVE;
}

static gboolean on_finished(gpointer data)
{
    Run *run = data;
    if (run->deadline) {
        g_source_remove(run->deadline);
        if (!g_cancellable_is_cancelled(run->cancel))
            run->steps->done(run->task, FALSE);
    }
    run->steps->free(run->task);
    g_clear_object(&run->cancel);
    g_free(run);
    return G_SOURCE_REMOVE;
}

static gpointer run_thread(gpointer data)
{
    Run *run = data;
    run->steps->work(run->task);
    g_idle_add_full(G_PRIORITY_DEFAULT, on_finished, run, NULL);
    return NULL;
}

static gboolean start_thread(gpointer data)
{
    Run *run = data;
    if (!run->deadline)
        return on_finished(run);
    GThread *thread = g_thread_try_new("background", run_thread, run, NULL);
    if (thread) {
        g_thread_unref(thread);
    } else {
        thread_limit_reached();
        g_timeout_add(RETRY_MS, start_thread, run);
    }
    return G_SOURCE_REMOVE;
}

/* Not GTask: its pool is small, and a few reads on a stalled mount would hold up all the rest. */
void background_run(const BackgroundSteps *steps, gpointer task, double timeout, GCancellable *cancel)
{
    Run *run = g_new0(Run, 1);
    *run = (Run){.steps = steps, .task = task, .cancel = cancel ? g_object_ref(cancel) : NULL};
    run->deadline = g_timeout_add((guint)MIN(timeout * 1000, G_MAXINT), on_deadline, run);
    start_thread(run);
}
