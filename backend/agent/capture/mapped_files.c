#include "backend/agent/capture/mapped_files.h"

#include "backend/system/errand.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PATIENCE = 2 * G_USEC_PER_SEC,
};

typedef struct {
    pid_t reader;
    Mapping mapping;
    int fd;
    Errand *errand; /* which owns it */
} Opening;

G_LOCK_DEFINE_STATIC(stalled); /* guards these two */
static GList *stalled;         /* Opening */
static guint recoveries;

static void opening_free(gpointer data)
{
    Opening *opening = data;
    if (opening->fd >= 0)
        close(opening->fd);
    g_free(opening->mapping.path);
    g_free(opening);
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
static void open_any(gpointer data)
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
}

static void forget_recovered(void)
{
    for (GList *link = stalled, *next; link; link = next) {
        next = link->next;
        Errand *errand = ((Opening *)link->data)->errand;
        if (!errand_result(errand))
            continue;
        errand_free(errand);
        stalled = g_list_delete_link(stalled, link);
        recoveries++;
    }
}

/* A file that is only named has no known device, so all such files count as on one file system. */
gboolean mapped_file_is_stalled(const Mapping *mapping)
{
    gboolean found = FALSE;
    G_LOCK(stalled);
    for (const GList *link = stalled; link; link = link->next)
        found |= ((const Opening *)link->data)->mapping.device == mapping->device;
    G_UNLOCK(stalled);
    return found;
}

int mapped_file_open(pid_t reader, const Mapping *mapping)
{
    if (mapped_file_is_stalled(mapping))
        return TARGET_STALLED;
    Opening *opening = g_new(Opening, 1);
    *opening = (Opening){reader, *mapping, -1};
    opening->mapping.path = g_strdup(mapping->path);
    opening->errand = errand_start(LANE_OWN_THREAD, ERRAND_NO_WAITER, open_any, opening, opening_free);
    if (!errand_await(opening->errand, PATIENCE)) {
        G_LOCK(stalled);
        stalled = g_list_append(stalled, opening);
        G_UNLOCK(stalled);
        return TARGET_STALLED;
    }
    const int fd = opening->fd;
    opening->fd = -1;
    errand_free(opening->errand);
    return fd;
}

const char *mapped_files_stalled(void)
{
    G_LOCK(stalled);
    forget_recovered();
    const char *path = stalled ? g_intern_string(((const Opening *)stalled->data)->mapping.path) : NULL;
    G_UNLOCK(stalled);
    return path;
}

guint mapped_files_recoveries(void)
{
    G_LOCK(stalled);
    forget_recovered();
    const guint count = recoveries;
    G_UNLOCK(stalled);
    return count;
}
