/* A loop that sleeps until some date changes nothing, and yet is healthy. This finds the date. */
#include "backend/agent/sensors/sensor.h"

#include <time.h>
#include <unistd.h>

enum {
    LIVE_WORDS = 64,
    NANOSECONDS = 1000 * 1000 * 1000,
    FARTHEST_DEADLINE = 31 * 24 * 3600,
};

static guint64 seconds_on(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (guint64)now.tv_sec;
}

/* A date with a fraction after it is a file's, or comes from a call that does leave traces. */
static void find_dates(Observation *observation, const guint64 *words, guint count, guint64 born,
                       gboolean in_memory)
{
    const guint64 now = seconds_on(CLOCK_REALTIME);
    for (guint i = 0; i < count; i++) {
        const gboolean has_fraction =
            in_memory && i + 1 < count && words[i + 1] > G_MAXUINT16 && words[i + 1] < NANOSECONDS;
        if (!has_fraction && words[i] >= born && words[i] < now + FARTHEST_DEADLINE)
            observation_set_number(observation, words[i] > now ? FACT_FUTURE_DATE : FACT_PAST_DATE, TRUE);
    }
}

/* time() leaves no trace, but the loop must keep a date to compare with. */
void sense_dates(SensorInput *input)
{
    const Position *position = &input->position;
    if (position->kind != POSITION_BLOCKED || position->anchor < 0 || position->python)
        return;
    const FrameSite *sites = input->thread->trace->sites;
    const FrameSite *site = &sites[position->anchor];
    const guint64 start_time = (guint64)observation_number(input->parent->observation, FACT_START_TIME);
    const guint64 born = seconds_on(CLOCK_REALTIME) - seconds_on(CLOCK_BOOTTIME) +
                         start_time / (guint64)sysconf(_SC_CLK_TCK) - 2;
    guint64 words[LIVE_WORDS] = {0};
    const guint count = (guint)MIN(LIVE_WORDS, (sites[0].sp - site->sp) / sizeof *words);
    trace_read(input->thread->trace, input->target, site->sp, words, count * sizeof *words);
    observation_set_number(input->observation, FACT_PAST_DATE, FALSE);
    observation_set_number(input->observation, FACT_FUTURE_DATE, FALSE);
    find_dates(input->observation, site->saved, SAVED_REGISTER_LIMIT, born, FALSE);
    find_dates(input->observation, words, count, born, TRUE);
}
