#include "backend/agent/capture/capture_risk.h"

#include "backend/model/calls.h"
#include "backend/system/proc.h"

#include <limits.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Times are in microseconds. */
enum {
    LEAST_WATCH = 50 * 1000,
    MEMORY = 10 * G_USEC_PER_SEC,
    BULK_BYTES = 64 * 1024,
    WINDOW = 500 * 1000,    /* the counters are compared over one to two of these, or since the last look */
    BRIEF_TURN = 100,       /* a thread that leaves the processor this often makes no long call */
    SHORT_TIME = 30 * 1000, /* the kernel tells its time from the user's only at clock ticks */
    FAIR_TIME = 200 * 1000,
    BARE_WAKING = 25,
    IDLE_PERCENT = 12, /* a loop that sleeps for a millisecond at a time stays below it */
    KERNEL_PERCENT = 10,
    POLLER_KERNEL_PERCENT = 97, /* a rank that polls for messages spends most of its time in the kernel too */
    FREQUENT_SLEEPS = 4,
};

/* Up to PIPE_BUF bytes move in one piece. A read that waits has moved nothing yet. */
static gboolean is_large_transfer(glong call, const guint64 *args)
{
    switch (call) {
    case SYS_write:
    case SYS_sendto:
        return args[2] > PIPE_BUF;
    case SYS_recvfrom:
        return (args[3] & MSG_WAITALL) != 0;
    case SYS_recvmsg:
        return (args[2] & MSG_WAITALL) != 0;
    default:
        return call == SYS_writev || call == SYS_sendmsg || call == SYS_sendfile || call == SYS_splice ||
               call == SYS_vmsplice;
    }
}

void risk_note_call(RiskHistory *history, const Sample *sample)
{
    history->stops += sample->way == TAKEN_HELD;
    if (is_large_transfer(sample->syscall, sample->args))
        history->bulk_at = g_get_monotonic_time();
    else if (sample->syscall >= 0)
        history->waited_at = g_get_monotonic_time();
}

static Activity read_activity(const Sample *sample)
{
    g_autofree char *io = proc_read(sample->pid, sample->tid, "io", NULL);
    g_autofree char *status = proc_read(sample->pid, sample->tid, "status", NULL);
    const gint64 cpu = proc_schedule(sample->pid, sample->tid).cpu;
    ProcStat stat = {0};
    proc_stat(sample->pid, sample->tid, &stat);
    const gint64 tick = G_USEC_PER_SEC / sysconf(_SC_CLK_TCK);
    return (Activity){
        .time = g_get_monotonic_time(),
        .bytes = proc_number(io, "rchar", 0) + proc_number(io, "wchar", 0),
        .calls = proc_number(io, "syscr", 0) + proc_number(io, "syscw", 0),
        .user_time = (gint64)(stat.cpu - stat.kernel_cpu) * tick,
        .kernel_time = (gint64)stat.kernel_cpu * tick,
        .sleeps = proc_number(status, "voluntary_ctxt_switches", 0),
        .preemptions = proc_number(status, "nonvoluntary_ctxt_switches", 0),
        .exact_time = cpu ? cpu / 1000 : (gint64)stat.cpu * tick,
    };
}

static Activity growth(const Activity *from, const Activity *to)
{
    return (Activity){to->time - from->time,
                      to->bytes - from->bytes,
                      to->calls - from->calls,
                      to->user_time - from->user_time,
                      to->kernel_time - from->kernel_time,
                      to->sleeps - from->sleeps,
                      to->preemptions - from->preemptions,
                      to->exact_time - from->exact_time};
}

static gboolean may_poll_for_messages(const Target *target)
{
    for (guint i = 0; i < target->mappings->len; i++) {
        const char *path = g_array_index(target->mappings, Mapping, i).path;
        if (path && strrchr(path, '/') && call_library(strrchr(path, '/') + 1) != LIBRARY_OTHER)
            return TRUE;
    }
    return FALSE;
}

static gboolean is_recent(gint64 time, gint64 now)
{
    return time && now - time < MEMORY;
}

static gboolean is_below(const Activity *activity, gint64 kernel_percent)
{
    return 100 * activity->kernel_time <= kernel_percent * (activity->user_time + activity->kernel_time);
}

/* Long calls that no counter of bytes shows, such as getrandom, show as time in the kernel. */
static StopRisk risk_by_time(const Activity *grown, const Activity *lifetime, const Sample *sample)
{
    const gint64 time = grown->user_time + grown->kernel_time;
    const gboolean asleep = sample->result == SAMPLE_TAKEN;
    if (asleep && (100 * grown->exact_time < IDLE_PERCENT * grown->time ||
                   grown->exact_time < grown->sleeps * BARE_WAKING))
        return RISK_LOW;
    const gboolean polls = may_poll_for_messages(sample->target);
    if (polls && time < grown->preemptions * BRIEF_TURN && grown->sleeps < grown->preemptions)
        return RISK_LOW;
    const gint64 percent = polls ? POLLER_KERNEL_PERCENT : KERNEL_PERCENT;
    const gboolean low = is_below(grown, percent);
    if (time >= FAIR_TIME || grown->time >= WINDOW ||
        (time >= SHORT_TIME && low && is_below(lifetime, percent)))
        return low ? RISK_LOW : RISK_HIGH;
    return RISK_UNDECIDED;
}

StopRisk risk_of_stop(RiskHistory *history, const Sample *sample)
{
    Activity now = read_activity(sample);
    now.sleeps -= history->stops;
    if (!is_recent(history->newer.time, now.time))
        history->older = history->newer = now;
    if (now.time - history->newer.time >= WINDOW) {
        history->older = history->newer;
        history->newer = now;
    }
    const Activity grown = growth(&history->older, &now);
    if (grown.bytes >= BULK_BYTES || grown.bytes > grown.calls * PIPE_BUF)
        history->bulk_at = now.time;
    if (is_recent(history->bulk_at, now.time))
        return RISK_HIGH;
    if (grown.time < LEAST_WATCH)
        return RISK_UNDECIDED;
    /* Sleeps that no look has found may be those of a send that waits for room. Others' looks cause a few. */
    if (grown.sleeps >= FREQUENT_SLEEPS * (1 + 4 * grown.time / WINDOW) &&
        !is_recent(history->waited_at, now.time))
        return RISK_HIGH;
    return risk_by_time(&grown, &now, sample);
}
