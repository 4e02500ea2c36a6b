#include "backend/system/file_reader.h"

#include "backend/system/background.h"
#include "rmgr/base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    char *path;
    gsize most;
    FileReadDone done;
    gpointer data;
    FilePart part;
    GError *error;
} Reading;

static gboolean read_part(int fd, Reading *reading)
{
    FilePart *part = &reading->part;
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return FALSE;
    if (!S_ISREG(status.st_mode)) {
        fail(&reading->error, RANKTOP_ERROR_FAILED, "%s is not a regular file", reading->path);
        return TRUE;
    }
    part->size = status.st_size;
    if (part->offset < 0)
        part->offset = MAX(0, part->size - (goffset)reading->most);
    g_string_set_size(part->bytes, MIN(reading->most, (gsize)MAX(0, part->size - part->offset)));
    const ssize_t length = pread(fd, part->bytes->str, part->bytes->len, part->offset);
    g_string_truncate(part->bytes, (gsize)MAX(length, 0));
    return length >= 0;
}

static void work(gpointer task)
{
    Reading *reading = task;
    const int fd = open(reading->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (!read_part(fd, reading))
        fail(&reading->error, RANKTOP_ERROR_FAILED, "cannot read %s: %s", reading->path, g_strerror(errno));
    if (fd >= 0)
        close(fd);
}

static void finish(gpointer task, gboolean late)
{
    const Reading *reading = task;
    g_autoptr(GError) timeout = NULL;
    if (late)
        fail(&timeout, RANKTOP_ERROR_TIMEOUT, "%s does not answer: its file system may be stalled",
             reading->path);
    const GError *error = late ? timeout : reading->error;
    reading->done(error ? NULL : &reading->part, error, reading->data);
}

static void reading_free(gpointer task)
{
    Reading *reading = task;
    g_free(reading->path);
    g_string_free(reading->part.bytes, TRUE);
    g_clear_error(&reading->error);
    g_free(reading);
}

void file_read(const char *path, goffset offset, gsize most, double timeout, GCancellable *cancel,
               FileReadDone done, gpointer data)
{
    static const BackgroundSteps steps = {work, finish, reading_free};
    Reading *reading = g_new0(Reading, 1);
    *reading = (Reading){.path = g_strdup(path), .most = most, .done = done, .data = data};
    reading->part = (FilePart){.bytes = g_string_new(NULL), .offset = offset};
    background_run(&steps, reading, timeout, cancel);
}
