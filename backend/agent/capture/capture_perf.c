#include "backend/agent/capture/capture_perf.h"

#include "backend/agent/capture/perf_ring.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    RING_BYTES = 64 * 1024,
    STACK_BYTES = 60 * 1024,          /* a sample must fit the ring; deeper frames are read just after */
    PERIOD = 100 * 1000,              /* nanoseconds of the thread's time between two tries of the timer */
    KERNEL_PATIENCE = 300 * PERIOD,   /* after so many, it is taken to stay in the kernel */
    IDLE_LIMIT = 10 * G_USEC_PER_SEC, /* its ring counts against the user's locked memory */
};

typedef struct {
    int fd;
    struct perf_event_mmap_page *control; /* the ring follows it */
    gboolean armed;
    gboolean primed; /* the kernel is set to disarm it after one sample */
    gint64 armed_at;
    guint64 time_before; /* what it had counted when it was last disarmed */
} Event;

struct PerfEvents {
    GHashTable *by_tid; /* -> Event */
};

static void event_free(gpointer data)
{
    Event *event = data;
    perf_ring_unmap(event->control);
    close(event->fd);
    g_free(event);
}

PerfEvents *perf_events_new(void)
{
    PerfEvents *events = g_new(PerfEvents, 1);
    events->by_tid = g_hash_table_new_full(NULL, NULL, NULL, event_free);
    return events;
}

void perf_events_free(PerfEvents *events)
{
    g_hash_table_unref(events->by_tid);
    g_free(events);
}

static int open_timer(pid_t tid)
{
    return perf_timer_open(
        (struct perf_event_attr){
            .sample_period = PERIOD, .sample_stack_user = STACK_BYTES, .wakeup_events = 1, .disabled = 1},
        tid);
}

char *perf_events_refusal(void)
{
    const int fd = open_timer(0);
    const int cause = errno;
    if (fd >= 0) {
        close(fd);
        return NULL;
    }
    g_autofree char *level = NULL;
    g_file_get_contents("/proc/sys/kernel/perf_event_paranoid", &level, NULL, NULL);
    return level && g_ascii_strtoll(level, NULL, 10) > 2
               ? g_strconcat("kernel.perf_event_paranoid is ", g_strchomp(level), NULL)
               : g_strdup(g_strerror(cause));
}

static gboolean is_disarmed(gpointer tid G_GNUC_UNUSED, gpointer event, gpointer data G_GNUC_UNUSED)
{
    return !((const Event *)event)->armed;
}

/* Without one, `result` says whether to try again: when locked memory runs out, threads take turns. */
static Event *event_for(PerfEvents *events, pid_t tid, SampleResult *result)
{
    Event *event = g_hash_table_lookup(events->by_tid, GINT_TO_POINTER(tid));
    if (event)
        return event;
    const int fd = open_timer(tid);
    *result = SAMPLE_REFUSED;
    if (fd < 0)
        return NULL;
    void *ring = perf_ring_map(fd, RING_BYTES);
    if (!ring && g_hash_table_foreach_remove(events->by_tid, is_disarmed, NULL))
        ring = perf_ring_map(fd, RING_BYTES);
    if (!ring) {
        close(fd);
        *result = g_hash_table_size(events->by_tid) ? SAMPLE_AGAIN : SAMPLE_REFUSED;
        return NULL;
    }
    event = g_memdup2(&(Event){.fd = fd, .control = ring}, sizeof *event);
    g_hash_table_insert(events->by_tid, GINT_TO_POINTER(tid), event);
    return event;
}

static void arm(Event *event)
{
    if (event->armed)
        return;
    ioctl(event->fd, event->primed ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_REFRESH, event->primed ? 0 : 1);
    event->armed = event->primed = TRUE;
    event->armed_at = g_get_monotonic_time();
}

/* It also drops what is in the ring. */
static void disarm(Event *event)
{
    ioctl(event->fd, PERF_EVENT_IOC_DISABLE, 0);
    const guint64 head = perf_ring_head(event->control);
    event->primed = head == event->control->data_tail;
    event->armed = FALSE;
    event->time_before = perf_timer_count(event->fd);
    perf_ring_release(event->control, head);
}

static SampleResult read_sample(const Event *event, guint64 position, Sample *sample)
{
    g_autoptr(GBytes) stack = perf_ring_read_stack(event->control, position, &sample->registers);
    if (!stack)
        return SAMPLE_REFUSED;
    sample->syscall = -1;
    sample->way = TAKEN_RUNNING;
    sample_copy_stack(sample);
    sample_overlay_stack(sample, g_bytes_get_data(stack, NULL), g_bytes_get_size(stack));
    return SAMPLE_TAKEN;
}

/* The kernel may put a note of throttling before the sample. */
static SampleResult collect(Event *event, Sample *sample)
{
    struct perf_event_header header;
    for (guint64 position = event->control->data_tail; position < perf_ring_head(event->control);
         position += header.size) {
        perf_ring_read(event->control, position, &header, sizeof header);
        if (header.type != PERF_RECORD_SAMPLE)
            continue;
        const SampleResult result = read_sample(event, position + sizeof header, sample);
        disarm(event);
        return result;
    }
    return SAMPLE_AGAIN;
}

static gboolean stays_in_kernel(const Event *event)
{
    return g_get_monotonic_time() - event->armed_at > KERNEL_PATIENCE / 1000 &&
           perf_timer_count(event->fd) - event->time_before > KERNEL_PATIENCE;
}

/* Returns whether the wait for this thread is over. */
static gboolean serve(PerfEvents *events, Sample *sample, gboolean hung_up)
{
    Event *event = g_hash_table_lookup(events->by_tid, GINT_TO_POINTER(sample->tid));
    sample->result = collect(event, sample);
    if (sample->result != SAMPLE_AGAIN)
        return TRUE;
    /* Its thread has ended; another may have that id by now. */
    return hung_up && g_hash_table_remove(events->by_tid, GINT_TO_POINTER(sample->tid));
}

void perf_events_take(PerfEvents *events, const GPtrArray *samples, gint64 microseconds)
{
    g_autofree struct pollfd *polled = g_new0(struct pollfd, samples->len);
    guint pending = 0;
    for (guint i = 0; i < samples->len; i++) {
        Sample *sample = samples->pdata[i];
        Event *event = event_for(events, sample->tid, &sample->result);
        polled[i] = (struct pollfd){.fd = event ? event->fd : -1, .events = POLLIN};
        if (!event)
            continue;
        sample->result = SAMPLE_AGAIN;
        arm(event);
        pending++;
    }
    const gint64 until = g_get_monotonic_time() + microseconds;
    for (gint64 left; pending && (left = until - g_get_monotonic_time()) > 0;) {
        ppoll(polled, samples->len, &(struct timespec){left / G_USEC_PER_SEC, left % G_USEC_PER_SEC * 1000},
              NULL);
        for (guint i = 0; i < samples->len; i++) {
            if (polled[i].revents && serve(events, samples->pdata[i], polled[i].revents & ~POLLIN)) {
                polled[i].fd = -1;
                pending--;
            }
        }
    }
    for (guint i = 0; i < samples->len; i++) {
        Sample *sample = samples->pdata[i];
        if (polled[i].fd < 0 || serve(events, sample, FALSE))
            continue;
        Event *event = g_hash_table_lookup(events->by_tid, GINT_TO_POINTER(sample->tid));
        if (stays_in_kernel(event)) {
            disarm(event);
            sample->result = SAMPLE_IN_KERNEL;
        }
    }
}

void perf_events_forgo(PerfEvents *events, pid_t tid)
{
    Event *event = g_hash_table_lookup(events->by_tid, GINT_TO_POINTER(tid));
    if (event && event->armed)
        disarm(event);
}

static gboolean is_idle(gpointer tid G_GNUC_UNUSED, gpointer event, gpointer data G_GNUC_UNUSED)
{
    return g_get_monotonic_time() - ((const Event *)event)->armed_at > IDLE_LIMIT;
}

void perf_events_close_idle(PerfEvents *events)
{
    g_hash_table_foreach_remove(events->by_tid, is_idle, NULL);
}
