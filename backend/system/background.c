#include "backend/system/background.h"

#include "backend/system/errand.h"

typedef struct {
    const BackgroundSteps *steps;
    gpointer task;
    GCancellable *cancel;
    Errand *errand;
    guint deadline;
} Run;

static void conclude(Run *run, gboolean late)
{
    if (!g_cancellable_is_cancelled(run->cancel))
        run->steps->done(run->task, late);
    errand_free(run->errand);
    g_clear_object(&run->cancel);
    g_free(run);
}

static gboolean on_deadline(gpointer run)
{
    conclude(run, TRUE);
    return G_SOURCE_REMOVE;
}

static void on_finished(gpointer data)
{
    Run *run = data;
    g_source_remove(run->deadline);
    conclude(run, FALSE);
}

/* Not GTask: its pool is small, and a few reads on a stalled mount would hold up all the rest. */
void background_run(const BackgroundSteps *steps, gpointer task, double timeout, GCancellable *cancel)
{
    Run *run = g_new0(Run, 1);
    *run = (Run){.steps = steps, .task = task, .cancel = cancel ? g_object_ref(cancel) : NULL};
    run->deadline = g_timeout_add((guint)MIN(timeout * 1000, G_MAXINT), on_deadline, run);
    run->errand =
        errand_start(LANE_OWN_THREAD, (ErrandWaiter){on_finished, run}, steps->work, task, steps->free);
}
