/* How a resource manager reaches the world. `backend` supplies the real one; tests replay captured output.
 * Calls block, with a deadline, so the monitor makes them from a thread that it can abandon. */
#pragma once

#include <glib.h>

typedef struct {
    int status;   /* the exit code, or 128 + the signal */
    GString *out; /* may hold any bytes */
    GString *err;
} CommandResult;

typedef struct {
    const char *const *argv;  /* argv[0] is looked up in PATH; no shell */
    const char *const *unset; /* prefixes of the user's variables to drop, or NULL */
    const char *const *set;   /* "NAME=value", or NULL */
    const char *input;        /* its standard input, or NULL */
} CommandRequest;

typedef struct Io Io;
struct Io {
    /* NULL, with an error, only if the command could not be started or missed the deadline. */
    CommandResult *(*run)(Io *io, const CommandRequest *request, GError **error);
    /* Opens the file, reads at most `most` bytes from `offset`, and closes it. `size` may be NULL. */
    GString *(*read)(Io *io, const char *path, goffset offset, gsize most, goffset *size, GError **error);
    gboolean (*has_program)(Io *io, const char *name);
    gboolean (*has_path)(Io *io, const char *path);
    const char *(*variable)(Io *io, const char *name);
};

void command_result_free(CommandResult *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CommandResult, command_result_free)
