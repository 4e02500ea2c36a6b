#include "backend/system/file_part.h"

#include "rmgr/base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static gboolean read_bytes(FilePart *part, int fd, goffset size, gsize most)
{
    part->size = size;
    if (part->offset < 0)
        part->offset = MAX(0, size - (goffset)most);
    g_string_set_size(part->bytes, MIN(most, (gsize)MAX(0, size - part->offset)));
    const ssize_t length = pread(fd, part->bytes->str, part->bytes->len, part->offset);
    g_string_truncate(part->bytes, (gsize)MAX(length, 0));
    return length >= 0;
}

gboolean file_part_read(FilePart *part, const char *path, gsize most, GError **error)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct stat status;
    const gboolean opened = fd >= 0 && fstat(fd, &status) == 0;
    const gboolean done = opened && S_ISREG(status.st_mode) && read_bytes(part, fd, status.st_size, most);
    if (opened && !S_ISREG(status.st_mode))
        fail(error, RANKTOP_ERROR_FAILED, "%s is not a regular file", path);
    else if (!done)
        fail(error, RANKTOP_ERROR_FAILED, "cannot read %s: %s", path, g_strerror(errno));
    part->written_at = opened ? status.st_mtime : 0;
    if (fd >= 0)
        close(fd);
    return done;
}
