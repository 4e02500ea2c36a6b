#include "backend/transport/io/loop.h"

#include <sys/epoll.h>
#include <unistd.h>

enum {
    TURN_MICROSECONDS = 3000,
    EVENTS_A_TURN = 256,
};

struct Loop {
    GSource source;
    int epoll;
    GQueue woken;      /* Task */
    GSequence *alarms; /* Task, the earliest first */
    gint64 turn_ends_at;
};

static Task *earliest_alarm(const Loop *loop)
{
    GSequenceIter *first = g_sequence_get_begin_iter(loop->alarms);
    return g_sequence_iter_is_end(first) ? NULL : g_sequence_get(first);
}

static gboolean prepare(GSource *source, int *timeout)
{
    const Loop *loop = (Loop *)source;
    const Task *next = earliest_alarm(loop);
    gint64 wait = next ? next->alarm_at - g_get_monotonic_time() : G_MAXINT64;
    *timeout = next ? (int)CLAMP(wait / 1000 + 1, 0, G_MAXINT) : -1;
    return loop->woken.length > 0 || wait <= 0;
}

static gboolean check(GSource *source)
{
    int timeout;
    return prepare(source, &timeout);
}

static void collect(Loop *loop, gint64 now)
{
    struct epoll_event events[EVENTS_A_TURN];
    int count = epoll_wait(loop->epoll, events, EVENTS_A_TURN, 0);
    for (int i = 0; i < count; i++)
        task_wake(events[i].data.ptr);
    for (Task *task; (task = earliest_alarm(loop)) && task->alarm_at <= now;) {
        task_wake_at(task, G_MAXINT64);
        task_wake(task);
    }
}

static void dequeue(Task *task)
{
    if (task->in_queue.data)
        g_queue_unlink(&task->loop->woken, &task->in_queue);
    task->in_queue.data = NULL;
}

static gboolean dispatch(GSource *source, G_GNUC_UNUSED GSourceFunc callback, G_GNUC_UNUSED gpointer data)
{
    Loop *loop = (Loop *)source;
    collect(loop, g_get_monotonic_time());
    loop->turn_ends_at = g_get_monotonic_time() + TURN_MICROSECONDS;
    for (Task *task; (task = g_queue_peek_head(&loop->woken));) {
        dequeue(task);
        task->run(task->data);
        if (loop_turn_is_over(loop))
            break;
    }
    return G_SOURCE_CONTINUE;
}

static void finalize(GSource *source)
{
    Loop *loop = (Loop *)source;
    close(loop->epoll);
    g_sequence_free(loop->alarms);
}

Loop *loop_new(void)
{
    static GSourceFuncs functions = {prepare, check, dispatch, finalize};
    Loop *loop = (Loop *)g_source_new(&functions, sizeof(Loop));
    loop->epoll = epoll_create1(EPOLL_CLOEXEC);
    loop->alarms = g_sequence_new(NULL);
    g_source_add_unix_fd(&loop->source, loop->epoll, G_IO_IN);
    g_source_attach(&loop->source, NULL);
    return loop;
}

void loop_free(Loop *loop)
{
    g_source_destroy(&loop->source);
    g_source_unref(&loop->source);
}

gboolean loop_turn_is_over(const Loop *loop)
{
    return g_get_monotonic_time() >= loop->turn_ends_at;
}

void task_init(Task *task, Loop *loop, TaskRun run, gpointer data)
{
    *task = (Task){.loop = loop, .run = run, .data = data, .alarm_at = G_MAXINT64};
}

void task_clear(Task *task)
{
    dequeue(task);
    task_wake_at(task, G_MAXINT64);
}

void task_wake(Task *task)
{
    if (task->in_queue.data)
        return;
    task->in_queue.data = task;
    g_queue_push_tail_link(&task->loop->woken, &task->in_queue);
}

static void wake_waiter(gpointer task)
{
    task_wake(task);
}

ErrandWaiter task_waiter(Task *task)
{
    return (ErrandWaiter){wake_waiter, task};
}

void task_resume(Task *task)
{
    dequeue(task);
    task->in_queue.data = task;
    g_queue_push_head_link(&task->loop->woken, &task->in_queue);
}

static int compare_alarms(gconstpointer a, gconstpointer b, G_GNUC_UNUSED gpointer data)
{
    gint64 first = ((const Task *)a)->alarm_at;
    gint64 second = ((const Task *)b)->alarm_at;
    return (first > second) - (first < second);
}

void task_wake_at(Task *task, gint64 time)
{
    if (time == task->alarm_at)
        return;
    g_clear_pointer(&task->alarm, g_sequence_remove);
    task->alarm_at = time;
    if (time != G_MAXINT64)
        task->alarm = g_sequence_insert_sorted(task->loop->alarms, task, compare_alarms, NULL);
}

void task_watch(Task *task, int fd)
{
    struct epoll_event event = {.events = EPOLLIN | EPOLLOUT | EPOLLET, .data.ptr = task};
    epoll_ctl(task->loop->epoll, EPOLL_CTL_ADD, fd, &event);
}

void task_close(Task *task, int *fd)
{
    if (*fd < 0)
        return;
    /* Closing is not enough: a child that another thread is starting may hold a copy. */
    epoll_ctl(task->loop->epoll, EPOLL_CTL_DEL, *fd, NULL);
    close(*fd);
    *fd = -1;
}
