#include "backend/agent/sampler.h"

#include "backend/agent/detail.h"
#include "backend/agent/gpu_reader.h"
#include "backend/agent/load/load_meter.h"
#include "backend/agent/profile/profiler.h"
#include "backend/agent/roster.h"
#include "backend/agent/variable_reader.h"

#include <pthread.h>

enum {
    BUSY_MILLISECONDS = 1000,
    CHECKS_UNTIL_STALLED = 3,
    BACKLOG_MICROSECONDS = 20 * 1000,
    PARTING_MICROSECONDS = 500 * 1000,
};

static const gint64 never = G_MAXINT64;

struct Sampler {
    Outbox *outbox;
    GAsyncQueue *requests; /* Request; the sampler itself asks the thread to end */
    GAsyncQueue *ended;
    GThread *thread;
    clockid_t cpu_clock; /* the thread's; set before it first is busy */

    Capturer *capturer;

    /* The main loop's own. */
    gint64 cpu_seen;
    guint blocked_checks;

    /* The thread's own. */
    Roster *roster;
    LoadMeter *load_meter;
    GpuReader *gpus;
    Profiler *profiler;
    Request *order; /* holds the plan */
    gint64 report_at;
};

/* A page of a file that is open already can wait for a stalled file system, and no deadline ends that. */
static gboolean is_stalled(Sampler *sampler)
{
    struct timespec cpu = {0};
    clock_gettime(sampler->cpu_clock, &cpu);
    const gint64 used = cpu.tv_sec * G_GINT64_CONSTANT(1000000000) + cpu.tv_nsec;
    sampler->blocked_checks = used == sampler->cpu_seen ? sampler->blocked_checks + 1 : 0;
    sampler->cpu_seen = used;
    return sampler->blocked_checks >= CHECKS_UNTIL_STALLED;
}

static gboolean say_busy(gpointer data)
{
    Sampler *sampler = data;
    const char *file = is_stalled(sampler) ? capturer_last_file(sampler->capturer) : NULL;
    g_autofree char *stall =
        file ? g_strdup_printf("its agent waits for a file system that does not answer; it was reading %s",
                               file)
             : NULL;
    reporter_busy(outbox_open(sampler->outbox), stall);
    outbox_send(sampler->outbox);
    return G_SOURCE_CONTINUE;
}

static ReportKind report_once(Sampler *sampler)
{
    roster_survey(sampler->roster, &sampler->order->plan);
    g_autoptr(GArray) ranks = roster_list(sampler->roster);
    gpu_reader_follow(sampler->gpus, ranks, sampler->order->plan.interval_ms);
    ReportKind kind = capturer_lines_pending(sampler->capturer) ? REPORT_NAMES_ONLY : REPORT_WHOLE;
    Reporter *reporter = outbox_open(sampler->outbox);
    roster_report(sampler->roster, reporter);
    reporter_finish(reporter, sampler->order->plan.serial, kind);
    outbox_send(sampler->outbox);
    return kind;
}

/* Uneven intervals keep the looks from falling in step with a loop of the program. */
static gint64 next_report_at(const Plan *plan)
{
    if (plan->interval_ms == 0)
        return never;
    return g_get_monotonic_time() + (gint64)(plan->interval_ms * g_random_double_range(500, 1500));
}

static void report(Sampler *sampler)
{
    if (outbox_stalled_for(sampler->outbox) > 0) {
        sampler->report_at = g_get_monotonic_time() + BACKLOG_MICROSECONDS;
    } else if (report_once(sampler) == REPORT_NAMES_ONLY) {
        capturer_load_lines(sampler->capturer);
        sampler->report_at = 0;
    } else {
        sampler->report_at = next_report_at(&sampler->order->plan);
    }
}

static void answer_detail(Sampler *sampler, const ProcessId *process, gboolean reveal)
{
    Subject *subject = roster_find(sampler->roster, process);
    ProcStat stat;
    gboolean lives = subject && proc_stat(process->pid, 0, &stat) && stat.start_time == process->start_time;
    gboolean readable = lives && subject_is_readable(subject);
    RankDetail *detail = detail_read(lives ? process->pid : 0, readable, reveal);
    g_autoptr(GArray) threads = readable ? subject_take_threads(subject, sampler->capturer) : threads_new();
    reporter_detail(outbox_open(sampler->outbox), process, detail, threads);
    outbox_send(sampler->outbox);
    rank_detail_free(detail);
}

static void tell_variables(Sampler *sampler, const ProcessId *process, RankVariables *taken)
{
    g_autoptr(RankVariables) variables = taken;
    reporter_variables(outbox_open(sampler->outbox), process, variables);
    outbox_send(sampler->outbox);
}

static void answer_variables(Sampler *sampler, const Request *request)
{
    g_autoptr(GPtrArray) processes = g_ptr_array_new();
    g_autoptr(GPtrArray) tracees = g_ptr_array_new();
    for (guint i = 0; i < request->processes->len; i++) {
        ProcessId *process = &g_array_index(request->processes, ProcessId, i);
        Subject *subject = roster_find(sampler->roster, process);
        if (subject && subject_is_readable(subject)) {
            g_ptr_array_add(processes, process);
            g_ptr_array_add(tracees, subject_tracee(subject, sampler->capturer));
            continue;
        }
        RankVariables *none = rank_variables_new();
        interned_set(&none->note,
                     subject ? "its memory is locked by a call that has not returned" : "it has ended");
        tell_variables(sampler, process, none);
    }
    g_autofree RankVariables **results = g_new(RankVariables *, tracees->len);
    variables_take(sampler->capturer, (Tracee **)tracees->pdata, tracees->len, request->all_threads, results);
    for (guint i = 0; i < processes->len; i++)
        tell_variables(sampler, processes->pdata[i], results[i]);
}

static void answer_load(Sampler *sampler)
{
    NodeLoad node;
    g_autoptr(GArray) launches = load_meter_read(sampler->load_meter, sampler->roster, &node);
    reporter_load(outbox_open(sampler->outbox), &node, launches);
    outbox_send(sampler->outbox);
}

static void obey(Sampler *sampler, Request *taken)
{
    g_autoptr(Request) request = taken;
    if (request->kind == REQUEST_LOAD && sampler->order && outbox_stalled_for(sampler->outbox) == 0)
        answer_load(sampler);
    if (request->kind == REQUEST_PROFILE)
        profiler_obey(sampler->profiler, request, sampler->roster);
    for (guint i = 0; i < request->adoptions->len; i++)
        roster_adopt(sampler->roster, &g_array_index(request->adoptions, Adoption, i));
    if (request->kind == REQUEST_VARIABLES)
        answer_variables(sampler, request);
    for (guint i = 0; request->kind == REQUEST_DETAIL && i < request->processes->len; i++)
        answer_detail(sampler, &g_array_index(request->processes, ProcessId, i), request->reveal);
    if (request->kind != REQUEST_PLAN ||
        (sampler->order && sampler->order->plan.serial == request->plan.serial))
        return;
    request_free(sampler->order);
    sampler->order = g_steal_pointer(&request);
    sampler->report_at = 0;
}

/* NULL when a report is due. */
static gpointer await_request(Sampler *sampler)
{
    for (;;) {
        const gint64 poll_at = gpu_reader_poll(sampler->gpus);
        const gint64 wake_at = MIN(sampler->report_at, poll_at);
        if (wake_at == never)
            return g_async_queue_pop(sampler->requests);
        const gint64 left = wake_at - g_get_monotonic_time();
        gpointer request = left > 0 ? g_async_queue_timeout_pop(sampler->requests, (guint64)left)
                                    : g_async_queue_try_pop(sampler->requests);
        if (request || wake_at == sampler->report_at)
            return request;
    }
}

static gpointer work(gpointer data)
{
    Sampler *sampler = data;
    pthread_getcpuclockid(pthread_self(), &sampler->cpu_clock);
    sampler->roster = roster_new(sampler->capturer);
    sampler->load_meter = load_meter_new();
    sampler->gpus = gpu_reader_new(sampler->outbox);
    sampler->profiler = profiler_new(sampler->outbox);
    for (gpointer request; (request = await_request(sampler)) != sampler;) {
        guint busy = g_timeout_add(BUSY_MILLISECONDS, say_busy, sampler);
        if (request)
            obey(sampler, request);
        else
            report(sampler);
        g_source_remove(busy);
    }
    profiler_free(sampler->profiler);
    load_meter_free(sampler->load_meter);
    roster_free(sampler->roster);
    gpu_reader_free(sampler->gpus);
    request_free(sampler->order);
    g_async_queue_push(sampler->ended, sampler);
    return NULL;
}

Sampler *sampler_new(Outbox *outbox)
{
    Sampler *sampler = g_new0(Sampler, 1);
    sampler->outbox = outbox;
    sampler->requests = g_async_queue_new_full((GDestroyNotify)request_free);
    sampler->ended = g_async_queue_new();
    sampler->report_at = never;
    sampler->capturer = capturer_new();
    sampler->thread = g_thread_new("ranktop-sampler", work, sampler);
    return sampler;
}

void sampler_submit(Sampler *sampler, Request *request)
{
    g_async_queue_push(sampler->requests, request);
}

gboolean sampler_end(Sampler *sampler)
{
    g_async_queue_push_front(sampler->requests, sampler);
    if (!g_async_queue_timeout_pop(sampler->ended, PARTING_MICROSECONDS))
        return FALSE;
    g_thread_join(sampler->thread);
    capturer_free(sampler->capturer);
    g_async_queue_unref(sampler->requests);
    g_async_queue_unref(sampler->ended);
    g_free(sampler);
    return TRUE;
}
