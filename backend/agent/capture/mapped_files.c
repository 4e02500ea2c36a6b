#include "backend/agent/capture/mapped_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PATIENCE = 2 * G_USEC_PER_SEC,
};

/* Shared with the thread that opens it. */
typedef struct {
    pid_t reader;
    Mapping mapping;
    GAsyncQueue *done;
    int fd;
} Opening;

static GList *stalled; /* Opening */
static guint recoveries;

static void opening_clear(gpointer data)
{
    Opening *opening = data;
    if (opening->fd >= 0)
        close(opening->fd);
    g_free(opening->mapping.path);
    g_async_queue_unref(opening->done);
}

static void opening_unref(gpointer opening)
{
    g_atomic_rc_box_release_full(opening, opening_clear);
}

/* Opens a regular file: that of this inode, unless it is 0. Names may be cached where contents are not. */
static int open_file(const char *path, guint64 inode)
{
    struct stat info;
    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode) || (inode && info.st_ino != inode))
        return -1;
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    char byte = 0;
    G_GNUC_UNUSED const gssize count = pread(fd, &byte, 1, MAX(info.st_size - 1, 0));
    return fd;
}

/* The path means something in the process's own mount namespace or, after a chroot, in ours. Once the file is
 * replaced, `exe` still leads to a program, and `map_files` leads root to a library. */
static gpointer open_any(gpointer data)
{
    Opening *opening = data;
    const Mapping *mapping = &opening->mapping;
    g_autofree char *inside = g_strdup_printf("/proc/%d/root%s", opening->reader, mapping->path);
    g_autofree char *program = g_strdup_printf("/proc/%d/exe", opening->reader);
    g_autofree char *mapped =
        g_strdup_printf("/proc/%d/map_files/%" G_GINT64_MODIFIER "x-%" G_GINT64_MODIFIER "x", opening->reader,
                        mapping->start, mapping->end);
    const char *const paths[] = {inside, mapping->path, program, mapped};
    for (gsize i = 0; opening->fd < 0 && i < (mapping->inode ? G_N_ELEMENTS(paths) : 2); i++)
        opening->fd = open_file(paths[i], mapping->inode);
    g_async_queue_push(opening->done, opening);
    opening_unref(opening);
    return NULL;
}

static void forget_recovered(void)
{
    for (GList *link = stalled, *next; link; link = next) {
        next = link->next;
        if (!g_async_queue_try_pop(((Opening *)link->data)->done))
            continue;
        opening_unref(link->data);
        stalled = g_list_delete_link(stalled, link);
        recoveries++;
    }
}

/* A file that is only named has no known device, so all such files count as on one file system. */
gboolean mapped_file_is_stalled(const Mapping *mapping)
{
    for (const GList *link = stalled; link; link = link->next)
        if (((const Opening *)link->data)->mapping.device == mapping->device)
            return TRUE;
    return FALSE;
}

int mapped_file_open(pid_t reader, const Mapping *mapping)
{
    if (mapped_file_is_stalled(mapping))
        return TARGET_STALLED;
    Opening *opening = g_atomic_rc_box_new(Opening);
    *opening = (Opening){reader, *mapping, g_async_queue_new(), -1};
    opening->mapping.path = g_strdup(mapping->path);
    GThread *thread = g_thread_try_new("ranktop-open", open_any, g_atomic_rc_box_acquire(opening), NULL);
    if (thread)
        g_thread_unref(thread);
    else
        open_any(opening);
    if (!g_async_queue_timeout_pop(opening->done, PATIENCE)) {
        stalled = g_list_append(stalled, opening);
        return TARGET_STALLED;
    }
    const int fd = opening->fd;
    opening->fd = -1;
    opening_unref(opening);
    return fd;
}

const char *mapped_files_stalled(void)
{
    forget_recovered();
    return stalled ? ((const Opening *)stalled->data)->mapping.path : NULL;
}

guint mapped_files_recoveries(void)
{
    forget_recovered();
    return recoveries;
}
