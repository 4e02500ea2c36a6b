/* Work that may block, run on a thread of its own that nobody ever waits for. */
#pragma once

#include <gio/gio.h>

typedef struct {
    /* On the thread. It may touch only `task`. */
    void (*work)(gpointer task);
    /* On the main loop, once, unless cancelled first. With `late`, the deadline has passed and the thread may
     * still be writing to `task`. */
    void (*done)(gpointer task, gboolean late);
    /* On the main loop, when neither needs it any more. */
    GDestroyNotify free;
} BackgroundSteps;

/* `steps` must be static. `cancel` may be NULL. */
void background_run(const BackgroundSteps *steps, gpointer task, double timeout, GCancellable *cancel);
