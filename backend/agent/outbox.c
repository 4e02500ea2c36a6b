#include "backend/agent/outbox.h"

#include <glib-unix.h>

struct Outbox {
    GMutex lock;
    int fd;
    GString *pending;
    Reporter *reporter;
    guint watch;
    gint64 moved_at;
};

Outbox *outbox_new(int fd)
{
    Outbox *outbox = g_new0(Outbox, 1);
    g_mutex_init(&outbox->lock);
    outbox->fd = fd;
    outbox->pending = g_string_new(NULL);
    outbox->reporter = reporter_new(outbox->pending);
    g_unix_set_fd_nonblocking(fd, TRUE, NULL);
    return outbox;
}

void outbox_free(Outbox *outbox)
{
    g_clear_handle_id(&outbox->watch, g_source_remove);
    reporter_free(outbox->reporter);
    g_string_free(outbox->pending, TRUE);
    g_mutex_clear(&outbox->lock);
    g_free(outbox);
}

static void write_some(Outbox *outbox)
{
    ssize_t written = write(outbox->fd, outbox->pending->str, outbox->pending->len);
    if (written > 0)
        g_string_erase(outbox->pending, 0, written);
    else if (errno != EAGAIN && errno != EINTR)
        g_string_truncate(outbox->pending, 0); /* the reader has gone, as the main loop will see */
    if (written > 0 || !outbox->watch)
        outbox->moved_at = g_get_monotonic_time();
}

static gboolean on_writable(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED, gpointer data)
{
    Outbox *outbox = data;
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&outbox->lock);
    write_some(outbox);
    if (outbox->pending->len == 0)
        outbox->watch = 0;
    return outbox->watch != 0;
}

Reporter *outbox_open(Outbox *outbox)
{
    g_mutex_lock(&outbox->lock);
    return outbox->reporter;
}

void outbox_send(Outbox *outbox)
{
    if (outbox->pending->len)
        write_some(outbox);
    if (outbox->pending->len && !outbox->watch)
        outbox->watch = g_unix_fd_add(outbox->fd, G_IO_OUT, on_writable, outbox);
    g_mutex_unlock(&outbox->lock);
}

double outbox_stalled_for(Outbox *outbox)
{
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&outbox->lock);
    if (outbox->pending->len == 0)
        return 0;
    return (double)(g_get_monotonic_time() - outbox->moved_at + 1) / G_USEC_PER_SEC;
}
