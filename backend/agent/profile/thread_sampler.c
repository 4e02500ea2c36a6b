#include "backend/agent/profile/thread_sampler.h"

#include "backend/agent/capture/perf_ring.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    STACK_BYTES = 30 * 1024, /* deeper frames change slowly, and are read in place */
    SAMPLE_BYTES = 31 * 1024,
    SMALL_RING = 64 * 1024,
    ROOMY_RING = 4 * SMALL_RING,
    ROOMY_TIMERS = 8, /* the first get larger rings; all count against the user's locked memory */
    QUIET_PERIODS = 3,
    STARVED_HASTE = 8,
};

/* Seconds in the kernel, after which a first sample that would tell where is no longer awaited. */
static const double PATIENCE = 0.5;
static const double STARVED_SECONDS = 0.1;

double sampling_now(void)
{
    return (double)g_get_monotonic_time() / G_USEC_PER_SEC;
}

static int open_task_file(pid_t pid, pid_t tid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/%s", pid, tid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

static gboolean read_text(int fd, char *text, gsize size)
{
    const gssize length = pread(fd, text, size - 1, 0);
    text[MAX(length, 0)] = '\0';
    return length > 0;
}

static void close_timer(ThreadSampler *thread)
{
    if (thread->timer_fd < 0)
        return;
    thread->sampling->timers--;
    g_clear_pointer(&thread->ring, perf_ring_unmap);
    close(thread->timer_fd);
    thread->timer_fd = -1;
}

/* Python's frames are not in a sample, so that must be taken in at once. Others wait for the next tick. */
static void open_timer(ThreadSampler *thread)
{
    Sampling *sampling = thread->sampling;
    const gboolean prompt = thread->live->python != NULL;
    thread->period = sampling->period;
    thread->timer_fd =
        perf_timer_open((struct perf_event_attr){.sample_period = (guint64)(thread->period * 1e9),
                                                 .sample_type = PERF_SAMPLE_READ,
                                                 .sample_stack_user = STACK_BYTES,
                                                 .wakeup_events = prompt ? 1 : 0},
                        thread->tid);
    if (thread->timer_fd < 0)
        return;
    const guint timers = sampling->timers++;
    gsize size = timers < ROOMY_TIMERS ? ROOMY_RING
                                       : (gsize)SMALL_RING << (timers < (guint)sysconf(_SC_NPROCESSORS_ONLN));
    for (; !thread->ring && size >= SMALL_RING; size /= 2)
        thread->ring = perf_ring_map(thread->timer_fd, size);
    if (!thread->ring)
        close_timer(thread);
    else if (prompt)
        epoll_ctl(sampling->wakeups, EPOLL_CTL_ADD, thread->timer_fd,
                  &(struct epoll_event){EPOLLIN | EPOLLET, {.ptr = thread}});
}

ThreadSampler *thread_sampler_new(Sampling *sampling, LiveTarget *live, pid_t tid)
{
    ThreadSampler *thread = g_new(ThreadSampler, 1);
    *thread = (ThreadSampler){.tid = tid,
                              .sampling = sampling,
                              .live = live,
                              .schedule_fd = open_task_file(live->pid, tid, "schedstat"),
                              .syscall_fd = open_task_file(live->pid, tid, "syscall"),
                              .timer_fd = -1,
                              .sampled_at = sampling_now()};
    thread_times_init(&thread->times, proc_schedule(live->pid, tid), thread->sampled_at);
    kernel_time_init(&thread->kernel, live->pid, tid);
    if (sampling->unwinder)
        open_timer(thread);
    return thread;
}

static void close_files(ThreadSampler *thread)
{
    close_timer(thread);
    if (thread->schedule_fd >= 0)
        close(thread->schedule_fd);
    if (thread->syscall_fd >= 0)
        close(thread->syscall_fd);
    thread->schedule_fd = thread->syscall_fd = -1;
}

void thread_sampler_free(ThreadSampler *thread)
{
    close_files(thread);
    thread_times_clear(&thread->times);
    g_free(thread);
}

/* NULL if Python's frames were changing just then. `kind` is by the native frames. */
static Stack *unwind(ThreadSampler *thread, Sample *sample, TimeKind *kind)
{
    g_autoptr(GBytes) copy = sample->copy;
    g_autoptr(PythonThread) frames = sample->python_frames;
    g_autoptr(Trace) trace = live_target_unwind(thread->live, thread->sampling->unwinder, sample);
    place_table_keep(thread->sampling->places, trace->stack);
    *kind = trace->stack->time_kind;
    if (!python_weave_loosely(frames, trace))
        return NULL;
    *kind = trace->stack->call ? trace->stack->time_kind : *kind;
    return stack_ref(trace->stack);
}

static gboolean is_running(const ThreadSampler *thread)
{
    char text[16];
    return read_text(thread->syscall_fd, text, sizeof text) && text[0] == 'r';
}

static Place place_of_runner(ThreadSampler *thread, guint64 position, gboolean latest)
{
    LiveTarget *live = thread->live;
    /* Later frames are a fair sample only while it still runs. */
    if (live->python && (!latest || !is_running(thread)))
        return PLACE_NONE;
    Sample sample = {live->pid, thread->tid, &live->target};
    sample.copy = perf_ring_read_stack(thread->ring, position, &sample.registers);
    if (!sample.copy)
        return PLACE_NONE;
    sample.copy_address = sample.registers.values[REGISTER_SP];
    sample.python_frames =
        python_sample_thread(live->python, thread->tid, thread->tid == live->pid, sample.copy_address);
    TimeKind kind = TIME_COMPUTE;
    g_autoptr(Stack) stack = unwind(thread, &sample, &kind);
    return stack ? place_table_find(thread->sampling->places, stack, kind) : PLACE_NONE;
}

static void add_gap(ThreadSampler *thread, double seconds, Place next)
{
    thread->sampling->needs_ticks = TRUE;
    const Place place =
        kernel_time_place(&thread->kernel, thread->sampling->places, seconds, next, sampling_now());
    thread_times_add(&thread->times, place, (Weights){.running = seconds});
}

static void take_sample(ThreadSampler *thread, guint64 position, gboolean latest)
{
    guint64 count = 0;
    perf_ring_read(thread->ring, position, &count, sizeof count);
    const double gap = (double)count / 1e9 - thread->counted - thread->period;
    const Place place = place_of_runner(thread, position + sizeof count, latest);
    thread->counted = (double)count / 1e9;
    thread->sampled_at = sampling_now();
    if (gap > thread->period / 2 && !thread->overflowed)
        add_gap(thread, gap, place);
    thread->overflowed = FALSE;
    if (place == PLACE_NONE)
        return;
    kernel_time_note(&thread->kernel, place, TRUE, thread->sampled_at);
    thread_times_add(&thread->times, place, (Weights){.running = thread->period});
    thread->times.samples++;
}

void thread_sampler_drain(ThreadSampler *thread)
{
    if (!thread->ring)
        return;
    const guint64 head = perf_ring_head(thread->ring);
    struct perf_event_header header;
    for (guint64 position = thread->ring->data_tail; position < head; position += header.size) {
        perf_ring_read(thread->ring, position, &header, sizeof header);
        if (header.type == PERF_RECORD_SAMPLE)
            take_sample(thread, position + sizeof header, position + header.size >= head);
        else
            thread->overflowed = TRUE;
    }
    /* The kernel tells of a loss only with the next sample. */
    thread->overflowed |=
        perf_ring_head(thread->ring) - thread->ring->data_tail + SAMPLE_BYTES > thread->ring->data_size;
    perf_ring_release(thread->ring, head);
}

/* A thread that stays in the kernel gives no sample to end the gap. */
static void close_long_gap(ThreadSampler *thread)
{
    if (!thread->ring || thread->times.ended - thread->sampled_at < QUIET_PERIODS * thread->period)
        return;
    const double count = (double)perf_timer_count(thread->timer_fd) / 1e9;
    const double gap = count - thread->counted - thread->period;
    thread->sampled_at = thread->times.ended;
    const double least = thread->times.samples ? thread->period : PATIENCE;
    if (gap < least || perf_ring_head(thread->ring) != thread->ring->data_tail)
        return;
    if (!thread->overflowed)
        add_gap(thread, gap, PLACE_NONE);
    thread->overflowed = FALSE;
    thread->counted += gap;
}

Place place_of_sleeper(PlaceTable *places, pid_t pid, Stack *stack, glong call, guint64 first_argument)
{
    WaitKind wait = call < 0 ? WAIT_DISK : WAIT_OTHER;
    if (stack->time_kind == TIME_IO) {
        g_autofree char *name = g_strdup_printf("fd/%" G_GUINT64_FORMAT, first_argument);
        g_autofree char *link = proc_link(pid, name);
        wait = link && (link[0] != '/' || g_str_has_prefix(link, "/dev/pts/")) ? WAIT_OTHER : WAIT_DISK;
    }
    return place_table_find(places, stack, time_kind_at(stack, wait));
}

static gboolean find_asleep(ThreadSampler *thread)
{
    LiveTarget *live = thread->live;
    if (is_running(thread))
        return FALSE;
    Sample sample = {live->pid, thread->tid, &live->target, live->python};
    sample.turns = thread->times.last.turns ? (guint64)thread->times.last.turns : sample_count_turns(&sample);
    sample_take_asleep(&sample);
    thread->asleep_at = PLACE_NONE;
    /* One that wakes thousands of times a second is mostly still in the same call, which a whole stack shows.
     */
    const gboolean woke = sample.result == SAMPLE_AGAIN;
    if (sample.result != SAMPLE_TAKEN && !woke) {
        g_bytes_unref(sample.copy);
        python_thread_unref(sample.python_frames);
        return sample.result == SAMPLE_REFUSED && sample_read_status(&sample) && sample.state != 'R';
    }
    TimeKind kind = TIME_COMPUTE;
    g_autoptr(Stack) stack = unwind(thread, &sample, &kind);
    if (!stack || (woke && stack->cut))
        return FALSE;
    thread->asleep_at =
        place_of_sleeper(thread->sampling->places, live->pid, stack, sample.syscall, sample.args[0]);
    return TRUE;
}

double thread_sampler_count(ThreadSampler *thread)
{
    char text[80];
    ProcStat stat;
    if (!thread->gone && !read_text(thread->schedule_fd, text, sizeof text))
        thread->gone = thread->schedule_fd >= 0 || !proc_stat(thread->live->pid, thread->tid, &stat);
    if (thread->gone) {
        close_files(thread);
        return 0;
    }
    const double before = thread->times.ended;
    thread->times.last = proc_parse_schedule(text);
    thread->times.ended = sampling_now();
    return thread->times.ended - before;
}

/* On a crowded node, a rank that yields while it waits gets too little CPU time for even a few samples. */
static void set_period(ThreadSampler *thread, const ProcSchedule *before)
{
    Sampling *sampling = thread->sampling;
    const double cpu = (double)(thread->times.last.cpu - before->cpu) / 1e9;
    const double lacking = (double)(thread->times.last.delay - before->delay) / 1e9;
    thread->starved_for = cpu > sampling->period / 4 ? 0 : thread->starved_for + lacking;
    const gboolean starved = thread->starved_for > STARVED_SECONDS;
    const double period = sampling->period / (starved ? STARVED_HASTE : 1);
    sampling->needs_ticks |= starved;
    if (!thread->ring || thread->period == period)
        return;
    thread->period = period;
    thread->overflowed = TRUE;
    ioctl(thread->timer_fd, PERF_EVENT_IOC_PERIOD, &(guint64){(guint64)(period * 1e9)});
}

void thread_sampler_tick(ThreadSampler *thread)
{
    const ProcSchedule before = thread->times.last;
    const double passed = thread_sampler_count(thread);
    const double seconds = MIN(passed, QUIET_PERIODS * thread->sampling->tick);
    if (thread->gone)
        return;
    const gboolean undisturbed = thread->asleep && before.turns && before.turns == thread->times.last.turns;
    thread->asleep = undisturbed || find_asleep(thread);
    thread->sampling->needs_ticks |= thread->asleep || !thread->ring || thread->ring->data_size < ROOMY_RING;
    if (thread->asleep) {
        kernel_time_note(&thread->kernel, thread->asleep_at, FALSE, thread->times.ended);
        thread_times_add(&thread->times, thread->asleep_at, (Weights){.asleep = seconds});
        thread->times.samples += thread->asleep_at != PLACE_NONE;
    }
    if (undisturbed)
        return;
    thread_sampler_drain(thread);
    close_long_gap(thread);
    set_period(thread, &before);
}
