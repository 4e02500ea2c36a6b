#include "backend/agent/subject.h"

#include "backend/agent/capture/capture_sample.h"
#include "backend/agent/pidfd.h"
#include "backend/protocol/protocol.h"

#include <unistd.h>

static const double capture_seconds = 1.0;
static const double shortest_cpu_window = 0.2; /* below it, clock ticks are too coarse */

Subject *subject_new(Entry *entry)
{
    Subject *subject = g_rc_box_new0(Subject);
    subject->entry = entry_ref(entry);
    subject->sample.process = (ProcessId){entry->process.pid, entry->stat.start_time};
    subject->sample.look = &subject->look;
    subject->pidfd = pidfd_for(&subject->sample.process);
    return subject;
}

Subject *subject_ref(Subject *subject)
{
    return g_rc_box_acquire(subject);
}

static void stop_watching(Subject *subject)
{
    mpi_watch_clear(&subject->mpi);
    torch_watch_clear(&subject->torch);
    g_clear_pointer(&subject->history, process_history_free);
    g_clear_pointer(&subject->sensors, sensors_free);
    g_clear_pointer(&subject->tracee, tracee_free);
}

static void forget_look(Subject *subject)
{
    look_clear(&subject->look);
    g_clear_pointer(&subject->threads, g_array_unref);
    g_clear_pointer(&subject->observation, observation_free);
    subject->sample.threads = NULL;
    subject->sample.observation = NULL;
}

static void subject_clear(gpointer data)
{
    Subject *subject = data;
    stop_watching(subject);
    forget_look(subject);
    errand_free(subject->sounding);
    if (subject->pidfd >= 0)
        close(subject->pidfd);
    g_free(subject->program);
    g_free(subject->cpus);
    entry_unref(subject->entry);
}

void subject_unref(Subject *subject)
{
    g_rc_box_release_full(subject, subject_clear);
}

static gboolean is_zombie(const ProcStat *stat)
{
    return (stat->state == 'Z' || stat->state == 'X') && stat->thread_count <= 1;
}

static RankState state_after(int exit_status)
{
    return exit_status == 0 ? RANK_TERMINATED : RANK_ABORTED;
}

gboolean subject_learn_ending(Subject *subject)
{
    int status = subject->entry->stat.exit_status;
    if (!is_zombie(&subject->entry->stat) && !pidfd_exit_status(subject->pidfd, &status))
        return FALSE;
    stop_watching(subject);
    forget_look(subject);
    subject->look.state = state_after(status);
    subject->sample.cpu_percent = subject->sample.rss_kb = subject->sample.thread_count = 0;
    return TRUE;
}

/* Another agent, or a tracer of system calls, holds a rank only for a moment. */
static gboolean held_by_debugger(const char *status)
{
    pid_t tracer = (pid_t)proc_number(status, "TracerPid", 0);
    ProcStat stat;
    return !tracer_is_agent(tracer) && proc_stat(tracer, 0, &stat) &&
           !word_listed(stat.name, "strace ltrace");
}

static RankState state_of(const ProcStat *stat, const char *status)
{
    if (is_zombie(stat))
        return state_after(stat->exit_status);
    gboolean stopped = stat->state == 'T' || (stat->state == 't' && held_by_debugger(status));
    return stopped ? RANK_STOPPED : RANK_RUNNING;
}

/* The first figure is the average over its life. */
static void measure_cpu(Subject *subject)
{
    const Process *process = &subject->entry->process;
    double window = process->age - subject->age_before;
    if (window < shortest_cpu_window)
        return;
    double used = (double)(process->cpu - subject->cpu_before) / (double)sysconf(_SC_CLK_TCK);
    subject->sample.cpu_percent = (guint)((100 * used / window) + 0.5);
    subject->cpu_before = process->cpu;
    subject->age_before = process->age;
}

static void sample_proc(Subject *subject)
{
    const Entry *entry = subject->entry;
    g_autofree char *status = proc_read(entry->process.pid, 0, "status", NULL);
    g_free(subject->cpus);
    g_free(subject->program);
    subject->sample.cpus = subject->cpus = proc_field(status, "Cpus_allowed_list");
    subject->sample.program = subject->program = process_program(&entry->process);
    subject->sample.rss_kb = (guint)MIN(entry->stat.rss_pages * ((guint64)getpagesize() / 1024), G_MAXUINT32);
    subject->sample.thread_count = entry->stat.thread_count;
    measure_cpu(subject);
    forget_look(subject);
    subject->look.state = state_of(&entry->stat, status);
}

/* Reading `cmdline` takes the same lock as reading its memory or its maps. */
static void begin_sounding(Subject *subject)
{
    if (subject->sounding && !errand_result(subject->sounding))
        return;
    errand_free(subject->sounding);
    subject->sounding =
        fetch_start(subject->entry->process.pid, entry_live_thread(subject->entry), "cmdline");
}

gboolean subject_is_readable(Subject *subject)
{
    begin_sounding(subject);
    errands_settle();
    return errand_result(subject->sounding) != NULL;
}

Tracee *subject_tracee(Subject *subject, Capturer *capturer)
{
    if (!subject->tracee)
        subject->tracee =
            tracee_new(capturer, subject->sample.process.pid, subject->sample.process.start_time);
    return subject->tracee;
}

static GArray *threads_of(const Capture *capture)
{
    GArray *threads = threads_new();
    for (guint i = 0; capture->threads && i < MIN(capture->threads->len, PROTOCOL_THREAD_LIMIT); i++) {
        const ThreadCapture *taken = &g_array_index(capture->threads, ThreadCapture, i);
        Thread thread = {.tid = taken->tid, .state = taken->state, .holds_gil = taken->holds_gil};
        g_strlcpy(thread.name, taken->name, sizeof thread.name);
        thread.stack = taken->trace ? stack_ref(taken->trace->stack) : NULL;
        g_array_append_val(threads, thread);
    }
    return threads;
}

GArray *subject_take_threads(Subject *subject, Capturer *capturer)
{
    Capture capture = {.tracee = subject_tracee(subject, capturer), .all_threads = TRUE};
    capture_run(capturer, &capture, 1, capture_seconds);
    GArray *threads = threads_of(&capture);
    capture_clear(&capture);
    return threads;
}

static void judge_observation(Subject *subject, Observation *observation)
{
    (subject->depth == DEPTH_LIFE ? process_history_compare
                                  : process_history_see)(subject->history, observation, &subject->look);
}

static void keep_observation(Subject *subject, Observation *observation)
{
    if (subject->recorded && subject->depth == DEPTH_LIFE)
        subject->sample.observation = subject->observation = observation;
    else
        observation_free(observation);
}

static void absorb(Subject *subject, const Capture *capture)
{
    const Wants *wants = process_history_wants(subject->history);
    Observation *observation = sensors_observe(subject->sensors, capture, wants);
    interned_set(&subject->look.obstacle, capture->obstacle);
    if (subject->depth == DEPTH_LIFE)
        torch_watch_count(&subject->torch, capture, &subject->look);
    judge_observation(subject, observation);
    if (subject->recorded && wants->closer)
        sensors_measure_all(subject->sensors);
    sensors_end_look(subject->sensors);
    keep_observation(subject, observation);
    if (subject->wants_threads)
        subject->sample.threads = subject->threads = threads_of(capture);
}

static void note_locked_memory(Subject *subject)
{
    interned_set(&subject->look.obstacle,
                 "its memory is locked by a call that has not returned, often on a stalled file system; "
                 "the stack will show once that call returns");
    Observation *observation = observation_new();
    observation_set_number(observation, FACT_MEMORY_LOCKED, TRUE);
    observation_set_text(observation, FACT_STATE, (const char[]){subject->entry->stat.state, '\0'});
    observation_set_number(observation, FACT_CPU_PERCENT, subject->sample.cpu_percent);
    judge_observation(subject, observation);
    keep_observation(subject, observation);
}

static Capture order_capture(Subject *subject, Capturer *capturer)
{
    const Wants *wants = process_history_wants(subject->history);
    const gboolean judged = subject->depth == DEPTH_LIFE;
    return (Capture){.tracee = subject_tracee(subject, capturer),
                     .all_threads = subject->wants_threads || (judged && wants->closer),
                     .by_name = subject->by_name,
                     .whole = judged ? wants->whole : NULL};
}

static void capture_watched(Capturer *capturer, MpiReader *reader, const GPtrArray *watched)
{
    g_autoptr(GPtrArray) readable = g_ptr_array_new();
    g_autofree Capture *captures = g_new0(Capture, watched->len);
    for (guint i = 0; i < watched->len; i++) {
        Subject *subject = watched->pdata[i];
        if (!errand_result(subject->sounding)) {
            note_locked_memory(subject);
            continue;
        }
        captures[readable->len] = order_capture(subject, capturer);
        g_ptr_array_add(readable, subject);
    }
    if (readable->len)
        capture_run(capturer, captures, readable->len, capture_seconds);
    for (guint i = 0; i < readable->len; i++) {
        absorb(readable->pdata[i], &captures[i]);
        capture_clear(&captures[i]);
    }
    MpiRound round = {reader, readable->len};
    for (guint i = 0; i < readable->len; i++) {
        Subject *subject = readable->pdata[i];
        const gint32 lead = process_history_lead(subject->history);
        mpi_watch_look(&subject->mpi, &round, subject->queues, subject->tracee,
                       lead ? lead : subject->sample.process.pid, &subject->look);
        torch_watch_explain(&subject->torch, subject->tracee, subject->sample.process.pid,
                            subject->queues != QUEUES_OF_NONE, &subject->look);
    }
}

void subjects_look(Capturer *capturer, MpiReader *reader, const GPtrArray *subjects)
{
    g_autoptr(GPtrArray) watched = g_ptr_array_new();
    for (guint i = 0; i < subjects->len; i++) {
        Subject *subject = subjects->pdata[i];
        sample_proc(subject);
        if (subject->depth < DEPTH_STACKS || rank_state_ended(subject->look.state)) {
            stop_watching(subject);
            continue;
        }
        if (!subject->history) {
            subject->history = process_history_new();
            subject->sensors = sensors_new(subject->entry->process.pid);
        }
        begin_sounding(subject);
        g_ptr_array_add(watched, subject);
    }
    errands_settle();
    capture_watched(capturer, reader, watched);
}
