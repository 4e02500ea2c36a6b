/* A capture goes in rounds. Each takes the sleeping threads as they lie, the running ones through perf
 * events, and stops together those for which neither will do. A thread that changed from one kind to another
 * just then waits for the next round. */
#include "backend/agent/capture/capture.h"

#include "backend/agent/capture/capture_obstacle.h"
#include "backend/agent/capture/capture_perf.h"
#include "backend/agent/capture/capture_target.h"
#include "backend/agent/capture/mapped_files.h"
#include "backend/model/calls.h"
#include "backend/system/proc.h"

#include <errno.h>
#include <sys/syscall.h>

enum {
    THREAD_LIMIT = 4096,
    EAGER_ROUNDS = 3,
    ROUND_TIME = 500, /* microseconds; it doubles after the eager rounds */
    ROUND_DOUBLINGS = 4,
    SPARED_TRIES = 4,        /* to find asleep a thread that may not be stopped */
    RETAKE_LIMIT = 8,        /* of a running thread whose memory did not fit its sample any more */
    REFUSAL_LIMIT = 20,      /* of refusals with no tracer to be seen */
    RESTOP_TIME = 50 * 1000, /* microseconds */
};

struct Capturer {
    Unwinder *unwinder;
    PerfEvents *perf_events;
    guint generation; /* rises when traces could gain names or lines */
    guint recoveries;
    gint64 deadline; /* of the capture under way; time spent unwinding moves it */
};

/* What the last capture of a thread found. */
typedef struct {
    ThreadCapture thread; /* owns its trace */
    guint64 turns;
    guint generation;
    gboolean asleep;       /* it was taken as it lay, so it is good until the thread runs */
    gboolean cut_for_good; /* even with all its registers */
    RiskHistory risk;
} Remembered;

struct Tracee {
    Capturer *capturer;
    LiveTarget live;
    guint64 start_time;
    GHashTable *threads; /* tid -> Remembered */
};

typedef enum {
    NEXT_ROUND,
    NEXT_PERF,
    NEXT_HOLD,
    NEXT_NOTHING, /* it is settled */
} Next;

/* One thread in one capture. */
typedef struct {
    Sample sample;
    Capture *capture;
    Remembered *last; /* never NULL */
    Trace *trace;
    MemoryCopy *memory;
    const char *python_note;
    char first_state;
    guint refusals;
    guint retakes;
    guint spared_tries;
    gboolean forbidden; /* its memory may not be read */
    gboolean perf_failed;
    gboolean in_kernel; /* that is why */
    StopRisk risk;
    Next next;
} ThreadTake;

Capturer *capturer_new(void)
{
    Capturer *capturer = g_new0(Capturer, 1);
    capturer->unwinder = unwinder_new();
    unwinder_defer_lines(capturer->unwinder);
    capturer->perf_events = perf_events_new();
    return capturer;
}

void capturer_free(Capturer *capturer)
{
    if (!capturer)
        return;
    perf_events_free(capturer->perf_events);
    unwinder_free(capturer->unwinder);
    g_free(capturer);
}

gboolean capturer_lines_pending(const Capturer *capturer)
{
    return unwinder_lines_pending(capturer->unwinder);
}

void capturer_load_lines(Capturer *capturer)
{
    unwinder_load_lines(capturer->unwinder);
    capturer->generation++;
}

Unwinder *capturer_unwinder(const Capturer *capturer)
{
    return capturer->unwinder;
}

const char *capturer_last_file(const Capturer *capturer)
{
    return unwinder_last_file(capturer->unwinder);
}

static void thread_clear(gpointer thread)
{
    g_clear_pointer(&((ThreadCapture *)thread)->trace, trace_free);
    g_clear_pointer(&((ThreadCapture *)thread)->memory, memory_copy_free);
}

static void remembered_free(gpointer data)
{
    thread_clear(&((Remembered *)data)->thread);
    g_free(data);
}

static GHashTable *remembered_table_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, remembered_free);
}

Tracee *tracee_new(Capturer *capturer, pid_t pid, guint64 start_time)
{
    Tracee *tracee = g_new0(Tracee, 1);
    live_target_init(&tracee->live, pid);
    tracee->capturer = capturer;
    tracee->start_time = start_time;
    tracee->threads = remembered_table_new();
    return tracee;
}

void tracee_free(Tracee *tracee)
{
    if (!tracee)
        return;
    live_target_clear(&tracee->live);
    g_hash_table_unref(tracee->threads);
    g_free(tracee);
}

Target *tracee_target(Tracee *tracee)
{
    return &tracee->live.target;
}

void tracee_refresh_mappings(Tracee *tracee)
{
    live_target_refresh(&tracee->live);
}

const Frame *tracee_function_at(Tracee *tracee, guint64 address)
{
    return unwinder_function_at(tracee->capturer->unwinder, &tracee->live.target, address);
}

StopRisk tracee_risk_of_stop(Tracee *tracee, pid_t tid)
{
    Remembered *last = g_hash_table_lookup(tracee->threads, GINT_TO_POINTER(tid));
    const Sample asleep = {tracee->live.pid, tid, &tracee->live.target, .result = SAMPLE_TAKEN};
    return last ? risk_of_stop(&last->risk, &asleep) : RISK_UNDECIDED;
}

Capturer *tracee_capturer(const Tracee *tracee)
{
    return tracee->capturer;
}

void capture_clear(Capture *capture)
{
    g_clear_pointer(&capture->threads, g_array_unref);
    g_clear_pointer(&capture->obstacle, g_free);
}

/* The main thread first. Forgets the threads that have ended. */
static GArray *list_threads(Capture *capture)
{
    Tracee *tracee = capture->tracee;
    const pid_t pid = tracee->live.pid;
    const pid_t first = capture->moment ? capture->moment->tid : pid;
    GArray *tids = g_array_append_val(g_array_new(FALSE, FALSE, sizeof(pid_t)), first);
    if (capture->moment || !capture->all_threads)
        return tids;
    g_autoptr(GArray) all = proc_list(pid, "task");
    g_autoptr(GHashTable) before = g_steal_pointer(&tracee->threads);
    tracee->threads = remembered_table_new();
    for (guint i = 0; i < all->len; i++) {
        const pid_t tid = g_array_index(all, pid_t, i);
        gpointer last = NULL;
        if (g_hash_table_steal_extended(before, GINT_TO_POINTER(tid), NULL, &last))
            g_hash_table_insert(tracee->threads, GINT_TO_POINTER(tid), last);
        if (tid != pid && tids->len < THREAD_LIMIT)
            g_array_append_val(tids, tid);
    }
    if (all->len > THREAD_LIMIT)
        capture->obstacle =
            g_strdup_printf("only the first %d of %u threads are shown", THREAD_LIMIT, all->len);
    return tids;
}

static gboolean is_wanted_whole(const ThreadTake *take)
{
    const GArray *whole = take->capture->whole;
    for (guint i = 0; whole && i < whole->len; i++)
        if (g_array_index(whole, pid_t, i) == take->sample.tid)
            return TRUE;
    return take->capture->moment || take->sample.pages;
}

/* A thread that has not run since it was taken asleep is as it was. */
static gboolean recall(const Capturer *capturer, ThreadTake *take)
{
    const Remembered *last = take->last;
    Sample *sample = &take->sample;
    if (!last->asleep || last->generation != capturer->generation || sample->turns != last->turns ||
        is_wanted_whole(take) || sample->wants_memory)
        return FALSE;
    sample->result = SAMPLE_TAKEN;
    sample->state = last->thread.state;
    sample->syscall = last->thread.syscall;
    memcpy(sample->name, last->thread.name, sizeof sample->name);
    memcpy(sample->args, last->thread.args, sizeof sample->args);
    take->trace = trace_copy(last->thread.trace);
    return TRUE;
}

static ThreadTake take_for(const Capturer *capturer, Capture *capture, pid_t tid)
{
    Tracee *tracee = capture->tracee;
    ThreadTake take = {
        .sample = {.pid = tracee->live.pid, .tid = tid, .target = &tracee->live.target, .syscall = -1},
        .capture = capture,
        .last = g_hash_table_lookup(tracee->threads, GINT_TO_POINTER(tid)),
    };
    take.sample.moment = capture->moment;
    take.sample.wants_memory = capture->pages != NULL;
    take.sample.pages = capture->pages ? g_hash_table_lookup(capture->pages, GINT_TO_POINTER(tid)) : NULL;
    if (!take.last) {
        take.last = g_new0(Remembered, 1);
        g_hash_table_insert(tracee->threads, GINT_TO_POINTER(tid), take.last);
    }
    take.sample.turns = sample_count_turns(&take.sample);
    take.next = recall(capturer, &take) || !sample_read_status(&take.sample) ? NEXT_NOTHING : NEXT_ROUND;
    return take;
}

static void unwind(Capturer *capturer, ThreadTake *take)
{
    const gint64 start = g_get_monotonic_time();
    trace_free(take->trace);
    if (take->sample.moment)
        take->sample.moment->held = take->sample.way == TAKEN_HELD;
    take->trace = live_target_unwind(&take->capture->tracee->live, capturer->unwinder, &take->sample);
    take->python_note = python_weave(take->sample.python_frames, take->trace);
    memory_copy_free(take->memory);
    take->memory = g_steal_pointer(&take->sample.memory);
    risk_note_call(&take->last->risk, &take->sample);
    g_clear_pointer(&take->sample.copy, g_bytes_unref);
    capturer->deadline += g_get_monotonic_time() - start;
}

static StopRisk weigh_risk(ThreadTake *take)
{
    if (take->risk == RISK_UNDECIDED)
        take->risk = risk_of_stop(&take->last->risk, &take->sample);
    return take->risk;
}

static Next next_for_running(ThreadTake *take)
{
    Sample *sample = &take->sample;
    /* A sleeper was let off lightly. */
    take->risk = sample->only_asleep && take->risk == RISK_LOW ? RISK_UNDECIDED : take->risk;
    sample->only_asleep = FALSE;
    /* Only a stop gives more than the stack in one instant, so it is worth waiting to learn if that is safe.
     */
    if (sample->pages && weigh_risk(take) == RISK_UNDECIDED)
        return NEXT_ROUND;
    if (!take->perf_failed)
        return is_wanted_whole(take) && !sample->tracer && !take->refusals && weigh_risk(take) == RISK_LOW
                   ? NEXT_HOLD
                   : NEXT_PERF;
    if ((take->capture->by_name && !take->in_kernel) || weigh_risk(take) == RISK_LOW)
        return NEXT_HOLD;
    sample->result = SAMPLE_SPARED;
    return take->risk == RISK_HIGH && ++take->spared_tries > SPARED_TRIES ? NEXT_NOTHING : NEXT_ROUND;
}

/* It may wake in the very instant in which it is stopped, so the risk counts here too. */
static Next next_for_sleeper(ThreadTake *take)
{
    const Sample *sample = &take->sample;
    const gboolean enough = !is_wanted_whole(take) && (!take->trace->stack->cut || take->last->cut_for_good);
    if (enough || !tracer_is_brief(sample->tracer) || !sample_may_interrupt(sample))
        return NEXT_NOTHING;
    take->sample.only_asleep = !take->capture->by_name;
    if (take->capture->by_name || sample->state == 'T' || weigh_risk(take) == RISK_LOW)
        return NEXT_HOLD;
    return take->risk == RISK_HIGH ? NEXT_NOTHING : NEXT_ROUND;
}

/* Does what can be done without touching the thread. */
static Next try_asleep(Capturer *capturer, ThreadTake *take, guint round)
{
    Sample *sample = &take->sample;
    if (round > 0) {
        sample->turns = sample_count_turns(sample);
        if (!sample_read_status(sample))
            return NEXT_NOTHING;
    }
    if (sample->state == 't' && tracer_is_agent(sample->tracer) && round < REFUSAL_LIMIT)
        return NEXT_ROUND;
    if (!take->first_state)
        take->first_state = sample->state == 't' && tracer_is_agent(sample->tracer) ? 'R' : sample->state;
    sample_take_asleep(sample);
    /* Yama hides where a thread sleeps, but lets a perf event see it run. */
    take->forbidden = sample->result == SAMPLE_REFUSED;
    if (take->forbidden)
        return sample->state == 'R' && !take->perf_failed ? NEXT_PERF : NEXT_NOTHING;
    if (sample->result == SAMPLE_AGAIN || sample->result == SAMPLE_RUNNING)
        return sample->result == SAMPLE_RUNNING || round >= EAGER_ROUNDS ? next_for_running(take)
                                                                         : NEXT_ROUND;
    if (sample->result != SAMPLE_TAKEN)
        return NEXT_NOTHING;
    unwind(capturer, take);
    return next_for_sleeper(take);
}

/* Includes the first round's look at each sleeping thread, while its count of turns is new. */
static void add_takes(Capturer *capturer, GArray *takes, Capture *capture)
{
    Tracee *tracee = capture->tracee;
    capture->obstacle = NULL;
    capture->threads = g_array_new(FALSE, FALSE, sizeof(ThreadCapture));
    g_array_set_clear_func(capture->threads, thread_clear);
    ProcStat stat;
    if (!proc_stat(tracee->live.pid, tracee->live.pid, &stat) || stat.start_time != tracee->start_time) {
        capture->obstacle = obstacle_to_sample(&(Sample){.result = SAMPLE_GONE});
        return;
    }
    g_autoptr(GArray) tids = list_threads(capture);
    gboolean begun = FALSE;
    for (guint i = 0; i < tids->len; i++) {
        ThreadTake take = take_for(capturer, capture, g_array_index(tids, pid_t, i));
        const gboolean lives = take.sample.result != SAMPLE_GONE;
        if (lives && !begun)
            live_target_begin(&tracee->live, capturer->unwinder, &take.sample);
        begun |= lives;
        take.sample.python = tracee->live.python;
        if (take.next != NEXT_NOTHING)
            take.next = try_asleep(capturer, &take, 0);
        g_array_append_val(takes, take);
    }
}

/* Another agent's hold ends in a moment, and may have ended already. */
static gboolean is_brief_refusal(ThreadTake *take)
{
    Sample *sample = &take->sample;
    return sample->error == EPERM && sample_read_status(sample) && tracer_is_brief(sample->tracer) &&
           (sample->tracer || ++take->refusals < REFUSAL_LIMIT);
}

/* A process that a signal has stopped shows as running from its release until it next gets a processor. */
static void await_restop(const Capturer *capturer, const Sample *sample)
{
    const gint64 deadline = MIN(g_get_monotonic_time() + RESTOP_TIME, capturer->deadline);
    ProcStat stat;
    while (sample->state == 'T' && sample->tid == sample->pid && proc_stat(sample->pid, sample->tid, &stat) &&
           stat.state == 'R' && g_get_monotonic_time() < deadline)
        g_usleep(ROUND_TIME);
}

static Next finish_held(Capturer *capturer, ThreadTake *take)
{
    Sample *sample = &take->sample;
    if (sample->result == SAMPLE_TAKEN && sample->way == TAKEN_HELD) {
        await_restop(capturer, sample);
        unwind(capturer, take);
        take->last->cut_for_good = take->trace->stack->cut;
    }
    const gboolean perf_would_do = sample->result == SAMPLE_REFUSED && !take->perf_failed && !take->trace;
    take->refusals += perf_would_do;
    if (sample->result != SAMPLE_AGAIN && !perf_would_do &&
        (sample->result != SAMPLE_REFUSED || !is_brief_refusal(take)))
        return NEXT_NOTHING;
    sample->result = SAMPLE_AGAIN;
    return NEXT_ROUND;
}

/* What a sample lacks, such as Python's frames, is read a moment later, and may no longer fit it. */
static Next finish_sampled(Capturer *capturer, ThreadTake *take)
{
    const SampleResult result = take->sample.result;
    take->in_kernel = result == SAMPLE_IN_KERNEL;
    take->perf_failed = take->in_kernel || result == SAMPLE_REFUSED;
    if (result != SAMPLE_TAKEN)
        return NEXT_ROUND;
    unwind(capturer, take);
    const gboolean cut = take->trace->stack->cut;
    if (((cut && !take->last->cut_for_good) || take->python_note) && !take->forbidden &&
        ++take->retakes < RETAKE_LIMIT)
        return NEXT_ROUND;
    take->last->cut_for_good = cut;
    return NEXT_NOTHING;
}

/* A ThreadTake starts with its Sample, so these serve as either. */
static GPtrArray *takes_due_for(GArray *takes, Next next)
{
    GPtrArray *due = g_ptr_array_new();
    for (guint i = 0; i < takes->len; i++)
        if (g_array_index(takes, ThreadTake, i).next == next)
            g_ptr_array_add(due, &g_array_index(takes, ThreadTake, i));
    return due;
}

/* Returns whether all are settled. */
static gboolean run_round(Capturer *capturer, GArray *takes, guint round)
{
    for (guint i = 0; round > 0 && i < takes->len; i++) {
        ThreadTake *take = &g_array_index(takes, ThreadTake, i);
        if (take->next == NEXT_NOTHING)
            continue;
        take->next = try_asleep(capturer, take, round);
        if (take->next != NEXT_PERF)
            perf_events_forgo(capturer->perf_events, take->sample.tid);
    }
    g_autoptr(GPtrArray) sampled = takes_due_for(takes, NEXT_PERF);
    g_autoptr(GPtrArray) held = takes_due_for(takes, NEXT_HOLD);
    const gint64 time = ROUND_TIME << MIN(round - MIN(round, EAGER_ROUNDS), ROUND_DOUBLINGS);
    perf_events_take(capturer->perf_events, sampled, time);
    samples_take_held(held, capturer->deadline);
    for (guint i = 0; i < sampled->len; i++)
        ((ThreadTake *)sampled->pdata[i])->next = finish_sampled(capturer, sampled->pdata[i]);
    for (guint i = 0; i < held->len; i++)
        ((ThreadTake *)held->pdata[i])->next = finish_held(capturer, held->pdata[i]);
    g_autoptr(GPtrArray) unsettled = takes_due_for(takes, NEXT_ROUND);
    if (unsettled->len && sampled->len == 0 && round >= EAGER_ROUNDS)
        g_usleep((gulong)time);
    return unsettled->len == 0;
}

/* The file at which its stack is cut, if that is because the file system does not answer. */
static const char *stalled_file(const ThreadTake *take)
{
    const Mapping *mapping = take->trace && take->trace->stack->cut
                                 ? target_mapping_at(take->sample.target, take->trace->sites[0].pc)
                                 : NULL;
    return mapping && mapping->inode && mapped_file_is_stalled(mapping) ? mapping->path : NULL;
}

/* Without its library's frames, a rank that waits for a message would seem stuck in its own code. */
static void drop_misleading_trace(ThreadTake *take, const char *stalled)
{
    if (stalled && !take->trace->stack->call && call_is_system_module(strrchr(stalled, '/') + 1))
        g_clear_pointer(&take->trace, trace_free);
}

static char *find_obstacle(const ThreadTake *take, const char *stalled)
{
    const Sample *sample = &take->sample;
    if (stalled)
        return obstacle_of_stalled_file(stalled);
    if (!take->trace)
        return obstacle_to_sample(sample);
    if (take->forbidden)
        return obstacle_to_memory(sample);
    return take->trace->stack->cut && sample->way == TAKEN_ASLEEP ? obstacle_to_whole_stack(sample)
                                                                  : g_strdup(take->python_note);
}

static void remember(const Capturer *capturer, const ThreadTake *take, const ThreadCapture *thread)
{
    Remembered *last = take->last;
    thread_clear(&last->thread);
    last->thread = *thread;
    last->thread.memory = NULL;
    last->asleep = thread->trace && take->sample.way == TAKEN_ASLEEP && take->sample.result == SAMPLE_TAKEN &&
                   !thread->spared && !take->python_note && !take->sample.tracer && thread->state != 'R';
    last->thread.trace = last->asleep ? trace_copy(thread->trace) : NULL;
    last->turns = take->sample.turns;
    last->generation = capturer->generation;
}

static void deliver(Capturer *capturer, ThreadTake *take)
{
    Sample *sample = &take->sample;
    Capture *capture = take->capture;
    perf_events_forgo(capturer->perf_events, sample->tid);
    g_bytes_unref(sample->copy);
    memory_copy_free(sample->memory);
    python_thread_unref(sample->python_frames);
    if (!take->trace && sample->result == SAMPLE_GONE && sample->tid != sample->pid)
        return;
    const char *stalled = stalled_file(take);
    drop_misleading_trace(take, stalled);
    const gboolean restarted = sample->syscall == SYS_restart_syscall && take->last->thread.syscall > 0;
    ThreadCapture thread = {
        .tid = sample->tid,
        .state = take->first_state ? take->first_state : sample->state,
        .syscall = restarted ? take->last->thread.syscall : sample->syscall,
        .holds_gil = python_holds_gil(sample->python, take->trace),
        .awake = sample->way != TAKEN_ASLEEP && sample->syscall < 0,
        .spared = take->risk == RISK_HIGH,
        .trace = take->trace,
        .memory = take->memory,
    };
    memcpy(thread.name, sample->name, sizeof thread.name);
    memcpy(thread.args, sample->args, sizeof thread.args);
    remember(capturer, take, &thread);
    g_array_append_val(capture->threads, thread);
    if (!capture->obstacle)
        capture->obstacle = find_obstacle(take, stalled);
}

void capture_run(Capturer *capturer, Capture *captures, guint count, double timeout)
{
    g_autoptr(GArray) takes = g_array_new(FALSE, FALSE, sizeof(ThreadTake));
    const guint recoveries = mapped_files_recoveries();
    capturer->generation += recoveries != capturer->recoveries;
    capturer->recoveries = recoveries;
    for (guint i = 0; i < count; i++)
        add_takes(capturer, takes, &captures[i]);

    capturer->deadline = g_get_monotonic_time() + (gint64)(timeout * G_USEC_PER_SEC);
    for (guint round = 0; !run_round(capturer, takes, round) && g_get_monotonic_time() < capturer->deadline;
         round++)
        continue;
    for (guint i = 0; i < takes->len; i++)
        deliver(capturer, &g_array_index(takes, ThreadTake, i));
    perf_events_close_idle(capturer->perf_events);
}
