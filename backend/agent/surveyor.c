#include "backend/agent/surveyor.h"

#include "backend/agent/detail.h"
#include "backend/agent/roster.h"

#include <pthread.h>

enum {
    BUSY_MILLISECONDS = 1000,
    CHECKS_UNTIL_STALLED = 3,
    BACKLOG_MICROSECONDS = 20 * 1000,
    PARTING_MICROSECONDS = 500 * 1000,
};

static const gint64 never = G_MAXINT64;

struct Surveyor {
    Outbox *outbox;
    GAsyncQueue *requests; /* Request; the surveyor itself asks the thread to end */
    GAsyncQueue *ended;
    GThread *thread;
    clockid_t cpu_clock; /* the thread's; set before it first is busy */

    Capturer *capturer;

    /* The main loop's own. */
    gint64 cpu_seen;
    guint blocked_checks;

    /* The thread's own. */
    Roster *roster;
    Request *order; /* holds the plan */
    gint64 report_at;
};

/* A page of a file that is open already can wait for a stalled file system, and no deadline ends that. */
static gboolean is_stalled(Surveyor *surveyor)
{
    struct timespec cpu = {0};
    clock_gettime(surveyor->cpu_clock, &cpu);
    const gint64 used = cpu.tv_sec * G_GINT64_CONSTANT(1000000000) + cpu.tv_nsec;
    surveyor->blocked_checks = used == surveyor->cpu_seen ? surveyor->blocked_checks + 1 : 0;
    surveyor->cpu_seen = used;
    return surveyor->blocked_checks >= CHECKS_UNTIL_STALLED;
}

static gboolean say_busy(gpointer data)
{
    Surveyor *surveyor = data;
    const char *file = is_stalled(surveyor) ? capturer_last_file(surveyor->capturer) : NULL;
    g_autofree char *stall =
        file ? g_strdup_printf("its agent waits for a file system that does not answer; it was reading %s",
                               file)
             : NULL;
    reporter_busy(outbox_open(surveyor->outbox), stall);
    outbox_send(surveyor->outbox);
    return G_SOURCE_CONTINUE;
}

static ReportKind report_once(Surveyor *surveyor)
{
    roster_survey(surveyor->roster, &surveyor->order->plan);
    ReportKind kind = capturer_lines_pending(surveyor->capturer) ? REPORT_NAMES_ONLY : REPORT_WHOLE;
    Reporter *reporter = outbox_open(surveyor->outbox);
    roster_report(surveyor->roster, reporter);
    reporter_finish(reporter, surveyor->order->plan.serial, kind);
    outbox_send(surveyor->outbox);
    return kind;
}

/* Uneven intervals keep the looks from falling in step with a loop of the program. */
static gint64 next_report_at(const Plan *plan)
{
    if (plan->interval_ms == 0)
        return never;
    return g_get_monotonic_time() + (gint64)(plan->interval_ms * g_random_double_range(500, 1500));
}

static void report(Surveyor *surveyor)
{
    if (outbox_stalled_for(surveyor->outbox) > 0) {
        surveyor->report_at = g_get_monotonic_time() + BACKLOG_MICROSECONDS;
    } else if (report_once(surveyor) == REPORT_NAMES_ONLY) {
        capturer_load_lines(surveyor->capturer);
        surveyor->report_at = 0;
    } else {
        surveyor->report_at = next_report_at(&surveyor->order->plan);
    }
}

static void answer_detail(Surveyor *surveyor, const ProcessId *process, gboolean reveal)
{
    Subject *subject = roster_find(surveyor->roster, process);
    ProcStat stat;
    gboolean lives = subject && proc_stat(process->pid, 0, &stat) && stat.start_time == process->start_time;
    gboolean readable = lives && subject_is_readable(subject);
    RankDetail *detail = detail_read(lives ? process->pid : 0, readable, reveal);
    g_autoptr(GArray) threads = readable ? subject_take_threads(subject, surveyor->capturer) : threads_new();
    reporter_detail(outbox_open(surveyor->outbox), process, detail, threads);
    outbox_send(surveyor->outbox);
    rank_detail_free(detail);
}

static void obey(Surveyor *surveyor, Request *taken)
{
    g_autoptr(Request) request = taken;
    for (guint i = 0; i < request->adoptions->len; i++)
        roster_adopt(surveyor->roster, &g_array_index(request->adoptions, Adoption, i));
    for (guint i = 0; i < request->processes->len; i++)
        answer_detail(surveyor, &g_array_index(request->processes, ProcessId, i), request->reveal);
    if (request->kind != REQUEST_PLAN ||
        (surveyor->order && surveyor->order->plan.serial == request->plan.serial))
        return;
    request_free(surveyor->order);
    surveyor->order = g_steal_pointer(&request);
    surveyor->report_at = 0;
}

/* NULL when a report is due. */
static gpointer await_request(Surveyor *surveyor)
{
    if (surveyor->report_at == never)
        return g_async_queue_pop(surveyor->requests);
    gint64 left = surveyor->report_at - g_get_monotonic_time();
    return left > 0 ? g_async_queue_timeout_pop(surveyor->requests, (guint64)left)
                    : g_async_queue_try_pop(surveyor->requests);
}

static gpointer work(gpointer data)
{
    Surveyor *surveyor = data;
    pthread_getcpuclockid(pthread_self(), &surveyor->cpu_clock);
    surveyor->roster = roster_new(surveyor->capturer);
    for (gpointer request; (request = await_request(surveyor)) != surveyor;) {
        guint busy = g_timeout_add(BUSY_MILLISECONDS, say_busy, surveyor);
        if (request)
            obey(surveyor, request);
        else
            report(surveyor);
        g_source_remove(busy);
    }
    roster_free(surveyor->roster);
    request_free(surveyor->order);
    g_async_queue_push(surveyor->ended, surveyor);
    return NULL;
}

Surveyor *surveyor_new(Outbox *outbox)
{
    Surveyor *surveyor = g_new0(Surveyor, 1);
    surveyor->outbox = outbox;
    surveyor->requests = g_async_queue_new_full((GDestroyNotify)request_free);
    surveyor->ended = g_async_queue_new();
    surveyor->report_at = never;
    surveyor->capturer = capturer_new();
    surveyor->thread = g_thread_new("ranktop-survey", work, surveyor);
    return surveyor;
}

void surveyor_submit(Surveyor *surveyor, Request *request)
{
    g_async_queue_push(surveyor->requests, request);
}

gboolean surveyor_end(Surveyor *surveyor)
{
    g_async_queue_push_front(surveyor->requests, surveyor);
    if (!g_async_queue_timeout_pop(surveyor->ended, PARTING_MICROSECONDS))
        return FALSE;
    g_thread_join(surveyor->thread);
    capturer_free(surveyor->capturer);
    g_async_queue_unref(surveyor->requests);
    g_async_queue_unref(surveyor->ended);
    g_free(surveyor);
    return TRUE;
}
