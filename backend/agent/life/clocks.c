#include "backend/agent/life/clocks.h"

#include <time.h>
#include <unistd.h>

enum {
    LIVE_WORDS = 64,
    DEAD_WORDS = 96,
    NANOSECONDS = 1000 * 1000 * 1000,
    FRESH_SECONDS = 4,
    FARTHEST_DEADLINE = 31 * 24 * 3600,
};

static guint64 seconds_on(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (guint64)now.tv_sec;
}

/* A date with a fraction after it is a file's, or comes from a call that does leave traces. */
static Calendar calendar_of(const guint64 *words, guint count, guint64 born, gboolean in_memory)
{
    const guint64 now = seconds_on(CLOCK_REALTIME);
    Calendar calendar = CALENDAR_NONE;
    for (guint i = 0; i < count; i++) {
        const gboolean has_fraction =
            in_memory && i + 1 < count && words[i + 1] > G_MAXUINT16 && words[i + 1] < NANOSECONDS;
        if (!has_fraction && words[i] >= born && words[i] < now + FARTHEST_DEADLINE)
            calendar = MAX(calendar, words[i] > now ? CALENDAR_DEADLINE : CALENDAR_START);
    }
    return calendar;
}

Calendar clocks_find_date(const Strand *strand, Target *target, guint64 start_time)
{
    const Pose *pose = &strand->pose;
    if (pose->kind != POSE_PARKED || pose->anchor < 0)
        return CALENDAR_NONE;
    const FrameSite *sites = pose->thread->trace->sites;
    const FrameSite *site = &sites[pose->anchor];
    const guint64 born = seconds_on(CLOCK_REALTIME) - seconds_on(CLOCK_BOOTTIME) +
                         start_time / (guint64)sysconf(_SC_CLK_TCK) - 2;
    guint64 words[LIVE_WORDS] = {0};
    const guint count = (guint)MIN(LIVE_WORDS, (sites[0].sp - site->sp) / sizeof *words);
    trace_read(pose->thread->trace, target, site->sp, words, count * sizeof *words);
    const Calendar in_registers = calendar_of(site->saved, SAVED_REGISTER_LIMIT, born, FALSE);
    const Calendar in_frames = calendar_of(words, count, born, TRUE);
    return MAX(in_registers, in_frames);
}

guint64 clocks_hash_leftovers(const Strand *strand, Target *target)
{
    const Pose *pose = &strand->pose;
    if (pose->kind != POSE_PARKED || pose->thread->syscall < 0 || pose->anchor < 0)
        return 0;
    const Trace *trace = pose->thread->trace;
    guint64 hash = trace->vector_hash;
    guint64 words[DEAD_WORDS];
    const guint64 start = trace->sites[pose->anchor].sp - sizeof words;
    if (!hash || strand->wait.absolute || !target->read(target, start, words, sizeof words))
        return hash;
    const guint64 uptime = seconds_on(CLOCK_MONOTONIC);
    const guint64 date = seconds_on(CLOCK_REALTIME);
    const guint64 age_limit = FRESH_SECONDS + (guint64)strand->wait.seconds;
    /* What is left of the time-out changes at each look, and may be as large as the uptime. */
    const guint64 remainder = strand->wait.remainder_address - start;
    if (remainder <= sizeof words - sizeof(struct timespec))
        memset((char *)words + remainder, 0, sizeof(struct timespec));
    for (guint i = 0; i + 1 < DEAD_WORDS; i++)
        if (words[i + 1] < NANOSECONDS && MIN(uptime - words[i], date - words[i]) < age_limit)
            hash = hash_mix(hash, words[i] ^ words[i + 1]);
    return hash;
}
