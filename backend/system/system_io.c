#include "backend/system/system_io.h"

#include "backend/system/account.h"
#include "backend/system/subprocess.h"
#include "rmgr/base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    CHUNK = 64 << 10,
};

typedef struct {
    Io io;
    double timeout;
} SystemIo;

static CommandResult *run_command(Io *io, const CommandRequest *request, GError **error)
{
    const double usual = ((SystemIo *)io)->timeout;
    return subprocess_run(request, request->timeout > 0 ? MIN(request->timeout, usual) : usual, error);
}

static gboolean read_part(int file, goffset offset, gsize most, GString *bytes)
{
    char chunk[CHUNK];
    while (bytes->len < most) {
        const ssize_t count =
            pread(file, chunk, MIN(sizeof chunk, most - bytes->len), offset + (goffset)bytes->len);
        if (count <= 0)
            return count == 0;
        g_string_append_len(bytes, chunk, count);
    }
    return TRUE;
}

static GString *read_file(G_GNUC_UNUSED Io *io, const char *path, goffset offset, gsize most, goffset *size,
                          GError **error)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    struct stat facts = {0};
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    const gboolean done = file >= 0 && fstat(file, &facts) == 0 && read_part(file, offset, most, bytes);
    if (!done)
        fail(error, errno == ENOENT ? RANKTOP_ERROR_GONE : RANKTOP_ERROR_FAILED, "cannot read %s: %s", path,
             g_strerror(errno));
    if (file >= 0)
        close(file);
    if (size)
        *size = facts.st_size;
    return done ? g_steal_pointer(&bytes) : NULL;
}

static GStrv list_folder(G_GNUC_UNUSED Io *io, const char *folder, GError **error)
{
    g_autoptr(GDir) directory = g_dir_open(folder, 0, error);
    if (!directory)
        return NULL;
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (const char *name; (name = g_dir_read_name(directory));)
        g_strv_builder_add(names, name);
    return g_strv_builder_end(names);
}

static char *read_link(G_GNUC_UNUSED Io *io, const char *path)
{
    return g_file_read_link(path, NULL);
}

static char *owner(G_GNUC_UNUSED Io *io, const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 ? account_name(facts.st_uid) : NULL;
}

static gboolean has_program(G_GNUC_UNUSED Io *io, const char *name)
{
    g_autofree char *path = g_find_program_in_path(name);
    return path != NULL;
}

static gboolean has_path(G_GNUC_UNUSED Io *io, const char *path)
{
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

static const char *variable(G_GNUC_UNUSED Io *io, const char *name)
{
    return g_getenv(name);
}

Io *system_io_new(double timeout)
{
    SystemIo *system = g_new(SystemIo, 1);
    system->io = (Io){.run = run_command,
                      .read = read_file,
                      .list = list_folder,
                      .read_link = read_link,
                      .owner = owner,
                      .has_program = has_program,
                      .has_path = has_path,
                      .variable = variable};
    system->timeout = timeout;
    return &system->io;
}
