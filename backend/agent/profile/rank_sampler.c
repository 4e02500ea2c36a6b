#include "backend/agent/profile/rank_sampler.h"

#include "backend/agent/capture/capture_obstacle.h"

#include <errno.h>

enum {
    THREAD_LIMIT = 1024,
    STIRRING_NANOSECONDS = 5 * 1000 * 1000, /* between two surveys */
    STIRRING_PART = 200,                    /* of the rank's time before the first */
};

static const double CAPTURE_SECONDS = 0.5;

struct RankSampler {
    Sampling *sampling;
    ProcessId process;
    LiveTarget live;
    Tracee *tracee;      /* only where perf events are refused */
    GPtrArray *threads;  /* ThreadSampler, the main one first */
    GHashTable *sampled; /* tid -> one of those */
    GHashTable *resting; /* tid -> its CPU time in microseconds, for each other thread */
    GHashTable *helpers; /* pid of a child -> for how many microseconds it has had no CPU */
    double helpers_lacking;
    char *obstacle;
    gboolean has_team;
    gboolean ended;
};

static void refresh_target(RankSampler *rank, Sample *status)
{
    *status = (Sample){rank->process.pid, rank->process.pid, &rank->live.target};
    if (!rank->tracee && sample_read_status(status))
        live_target_begin(&rank->live, rank->sampling->unwinder, status);
}

/* The first stack reads most of the symbols and lines, which takes long. */
static void warm_up(RankSampler *rank)
{
    Sample status;
    refresh_target(rank, &status);
    g_autofree char *call = proc_read(rank->process.pid, 0, "syscall", NULL);
    status.error = errno;
    if (!call && (errno == EPERM || errno == EACCES))
        rank->obstacle = obstacle_to_memory(&status);
    ThreadSampler *thread = thread_sampler_new(rank->sampling, &rank->live, rank->process.pid);
    thread_sampler_tick(thread);
    thread_sampler_free(thread);
}

RankSampler *rank_sampler_new(Sampling *sampling, Capturer *capturer, const ProcessId *process)
{
    RankSampler *rank = g_new(RankSampler, 1);
    *rank = (RankSampler){.sampling = sampling,
                          .process = *process,
                          .tracee = capturer ? tracee_new(capturer, process->pid, process->start_time) : NULL,
                          .threads = g_ptr_array_new_with_free_func((GDestroyNotify)thread_sampler_free),
                          .sampled = g_hash_table_new(NULL, NULL),
                          .resting = g_hash_table_new(NULL, NULL),
                          .helpers = g_hash_table_new(NULL, NULL)};
    live_target_init(&rank->live, process->pid);
    if (!capturer)
        warm_up(rank);
    return rank;
}

void rank_sampler_free(RankSampler *rank)
{
    g_ptr_array_unref(rank->threads);
    g_hash_table_unref(rank->sampled);
    g_hash_table_unref(rank->resting);
    g_hash_table_unref(rank->helpers);
    tracee_free(rank->tracee);
    live_target_clear(&rank->live);
    g_free(rank->obstacle);
    g_free(rank);
}

static void begin_thread(RankSampler *rank, pid_t tid)
{
    ThreadSampler *thread = thread_sampler_new(rank->sampling, &rank->live, tid);
    g_ptr_array_add(rank->threads, thread);
    g_hash_table_insert(rank->sampled, GINT_TO_POINTER(tid), thread);
}

static void find_threads(RankSampler *rank, gint64 least)
{
    g_autoptr(GArray) tids = proc_list(rank->process.pid, "task");
    for (guint i = 0; i < tids->len && rank->threads->len < THREAD_LIMIT; i++) {
        const pid_t tid = g_array_index(tids, pid_t, i);
        if (g_hash_table_contains(rank->sampled, GINT_TO_POINTER(tid)))
            continue;
        const ProcSchedule schedule = proc_schedule(rank->process.pid, tid);
        const gsize before = GPOINTER_TO_SIZE(g_hash_table_lookup(rank->resting, GINT_TO_POINTER(tid)));
        if (!schedule.turns || schedule.cpu - (gint64)before * 1000 >= least)
            begin_thread(rank, tid);
        else
            g_hash_table_insert(rank->resting, GINT_TO_POINTER(tid), GSIZE_TO_POINTER(schedule.cpu / 1000));
    }
}

static void count_helpers(RankSampler *rank, gboolean first)
{
    g_autoptr(GArray) children = proc_children(rank->process.pid);
    for (guint i = 0; i < children->len; i++) {
        gpointer child = GINT_TO_POINTER(g_array_index(children, pid_t, i));
        const gsize now = (gsize)proc_schedule(GPOINTER_TO_INT(child), 0).delay / 1000;
        const gsize before = GPOINTER_TO_SIZE(g_hash_table_lookup(rank->helpers, child));
        rank->helpers_lacking += first || now < before ? 0 : (double)(now - before) / G_USEC_PER_SEC;
        g_hash_table_insert(rank->helpers, child, GSIZE_TO_POINTER(now));
    }
}

guint rank_sampler_survey(RankSampler *rank)
{
    const pid_t pid = rank->process.pid;
    ProcStat stat;
    rank->ended = rank->ended || !proc_stat(pid, 0, &stat) || stat.start_time != rank->process.start_time ||
                  stat.state == 'Z';
    if (rank->ended)
        return 0;
    Sample status;
    refresh_target(rank, &status);
    const gboolean first = rank->threads->len == 0;
    if (first)
        begin_thread(rank, pid);
    const ThreadTimes *times = &((const ThreadSampler *)rank->threads->pdata[0])->times;
    const gint64 least = MAX(first ? times->first.cpu / STIRRING_PART : 0, STIRRING_NANOSECONDS);
    /* The idle members of a team may never stir. */
    rank->has_team = rank->has_team || thread_times_mostly_in_team(times, rank->sampling->places);
    find_threads(rank, rank->has_team ? 0 : least);
    count_helpers(rank, first);
    return rank->threads->len;
}

static void take_capture(RankSampler *rank, const Capture *capture)
{
    PlaceTable *places = rank->sampling->places;
    if (capture->obstacle && !rank->obstacle)
        rank->obstacle = g_strdup(capture->obstacle);
    for (guint i = 0; i < capture->threads->len; i++) {
        const ThreadCapture *taken = &g_array_index(capture->threads, ThreadCapture, i);
        ThreadSampler *thread = g_hash_table_lookup(rank->sampled, GINT_TO_POINTER(taken->tid));
        if (!thread)
            continue;
        const double seconds = thread_sampler_count(thread);
        Stack *stack = taken->trace ? taken->trace->stack : NULL;
        const gboolean runs = taken->awake || taken->state == 'R';
        const Place place =
            !stack ? PLACE_NONE
            : runs ? place_table_find(places, stack, stack->time_kind)
                   : place_of_sleeper(places, rank->process.pid, stack, taken->syscall, taken->args[0]);
        thread_times_add(&thread->times, place, (Weights){runs ? seconds : 0, runs ? 0 : seconds});
        thread->times.samples += stack != NULL;
    }
}

static void capture_all(const GPtrArray *ranks)
{
    g_autofree Capture *captures = g_new0(Capture, ranks->len);
    for (guint i = 0; i < ranks->len; i++) {
        const RankSampler *rank = ranks->pdata[i];
        captures[i] = (Capture){.tracee = rank->tracee, .all_threads = rank->threads->len > 1};
    }
    Capturer *capturer = tracee_capturer(captures->tracee);
    capture_run(capturer, captures, ranks->len, CAPTURE_SECONDS);
    for (guint i = 0; i < ranks->len; i++) {
        take_capture(ranks->pdata[i], &captures[i]);
        capture_clear(&captures[i]);
    }
    if (capturer_lines_pending(capturer))
        capturer_load_lines(capturer);
}

void rank_samplers_tick(const GPtrArray *ranks)
{
    if (ranks->len && ((const RankSampler *)ranks->pdata[0])->tracee) {
        capture_all(ranks);
        return;
    }
    for (guint i = 0; i < ranks->len; i++) {
        const RankSampler *rank = ranks->pdata[i];
        for (guint j = 0; !rank->ended && j < rank->threads->len; j++)
            thread_sampler_tick(rank->threads->pdata[j]);
    }
}

void rank_sampler_report(const RankSampler *rank, guint number, GHashTable *indices, NodeProfile *node)
{
    g_autoptr(GPtrArray) times = g_ptr_array_new();
    for (guint i = 0; i < rank->threads->len; i++)
        g_ptr_array_add(times, &((ThreadSampler *)rank->threads->pdata[i])->times);
    if (times->len)
        thread_times_report(times, number, rank->helpers_lacking, rank->sampling->places, indices, node);
    if (!node->note)
        node->note = g_strdup(rank->obstacle);
}
