#include "tui/cli/output_queue.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

enum {
    BACKLOG_LIMIT = 64 << 20,
};

struct OutputQueue {
    int fd;
    void (*failed)(int cause);
    GAsyncQueue *texts; /* GString */
    GMutex lock;
    GCond drained;
    gsize backlog;
};

static gboolean write_whole(int fd, const GString *text)
{
    for (gsize done = 0; done < text->len;) {
        const gssize count = write(fd, text->str + done, text->len - done);
        if (count < 0 && errno != EINTR && errno != EAGAIN)
            return FALSE;
        if (count < 0)
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        done += (gsize)MAX(count, 0);
    }
    return TRUE;
}

static gpointer write_all(gpointer data)
{
    OutputQueue *queue = data;
    for (;;) {
        g_autoptr(GString) text = g_async_queue_pop(queue->texts);
        if (!write_whole(queue->fd, text) && queue->failed)
            queue->failed(errno);
        g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&queue->lock);
        queue->backlog -= text->len;
        g_cond_signal(&queue->drained);
    }
    return NULL;
}

OutputQueue *output_queue_new(int fd, void (*failed)(int cause))
{
    OutputQueue *queue = g_memdup2(&(OutputQueue){fd, failed, g_async_queue_new()}, sizeof *queue);
    g_thread_unref(g_thread_new("output", write_all, queue));
    return queue;
}

void output_queue_add(OutputQueue *queue, const char *text, gsize length)
{
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&queue->lock);
    if (queue->backlog + length > BACKLOG_LIMIT)
        return;
    queue->backlog += length;
    g_async_queue_push(queue->texts, g_string_new_len(text, (gssize)length));
}

void output_queue_drain(OutputQueue *queue, gint64 deadline)
{
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&queue->lock);
    while (queue->backlog && g_cond_wait_until(&queue->drained, &queue->lock, deadline))
        continue;
}
