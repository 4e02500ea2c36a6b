#include "tui/views/engine/pace.h"

#include <time.h>

enum {
    REST_FACTOR = 100, /* so each piece of work takes at most a hundredth of a core */
    REST_MOST_US = 10 * G_USEC_PER_SEC,
    CHEAP_US = 1000,
    FELT_US = 4000,
    KEYS_QUIET_US = G_USEC_PER_SEC,
    STALE_US = 30 * G_USEC_PER_SEC,
};

static gint64 key_pressed_at;

static gint64 processor_time(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * G_USEC_PER_SEC + time.tv_nsec / 1000;
}

static gboolean has_rested(const Pace *pace)
{
    const gint64 now = g_get_monotonic_time();
    const gint64 rest = now - pace->done_at;
    if (pace->cost > FELT_US && now - key_pressed_at < KEYS_QUIET_US)
        return rest > STALE_US;
    return pace->cost < CHEAP_US || rest > MIN(pace->cost * REST_FACTOR, REST_MOST_US);
}

gboolean pace_due(Pace *pace, guint64 revision)
{
    if (pace->done_at && (revision == pace->revision || !has_rested(pace)))
        return FALSE;
    pace->revision = revision;
    pace->started = processor_time();
    return TRUE;
}

void pace_done(Pace *pace)
{
    pace->cost = processor_time() - pace->started;
    pace->done_at = g_get_monotonic_time();
}

void pace_force(Pace *pace)
{
    pace->done_at = 0;
}

void pace_note_key(void)
{
    key_pressed_at = g_get_monotonic_time();
}
