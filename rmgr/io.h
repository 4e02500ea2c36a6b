/* How a resource manager reaches the world. `backend` supplies the real one; tests replay captured output.
 * Calls block, with a deadline, so the monitor makes them from a thread that it can abandon. Several
 * threads may call at once. */
#pragma once

#include <glib.h>

typedef struct {
    int status;   /* the exit code, or 128 + the signal */
    GString *out; /* may hold any bytes */
    GString *err;
} CommandResult;

typedef struct {
    const char *const *argv;  /* argv[0] is looked up in PATH; no shell */
    const char *const *unset; /* the user's variables to drop, as for environment_drop; or NULL */
    const char *const *set;   /* "NAME=value", or NULL */
    const char *input;        /* its standard input, or NULL */
    double timeout;           /* seconds, if it should be given up sooner than others; else 0 */
} CommandRequest;

typedef struct Io Io;
struct Io {
    /* NULL, with an error, only if the command could not be started or missed the deadline. */
    CommandResult *(*run)(Io *io, const CommandRequest *request, GError **error);
    /* Opens the file, reads at most `most` bytes from `offset`, and closes it. `size` may be NULL. */
    GString *(*read)(Io *io, const char *path, goffset offset, gsize most, goffset *size, GError **error);
    /* The names in a folder, in no order. */
    GStrv (*list)(Io *io, const char *folder, GError **error);
    /* What a symbolic link holds; NULL if it cannot be read. */
    char *(*read_link)(Io *io, const char *path);
    /* The name of the user who owns a file; NULL if it is not there. */
    char *(*owner)(Io *io, const char *path);
    gboolean (*has_program)(Io *io, const char *name);
    gboolean (*has_path)(Io *io, const char *path);
    const char *(*variable)(Io *io, const char *name);
};

void command_result_free(CommandResult *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CommandResult, command_result_free)

/* Removes the variables whose names start with one of `prefixes`; "!NAME" among them spares that one, and
 * "!START*" all that start so. */
void environment_drop(GStrv environment, const char *const *prefixes);

/* Runs a command that must succeed. If it does not, the error holds its own last words. */
CommandResult *io_run(Io *io, const CommandRequest *request, GError **error);

/* Sets `error` from what `program` said when it failed, and returns FALSE. */
gboolean command_fail(const char *program, const CommandResult *result, GError **error);

/* A command that runs beside its caller. */
typedef struct Call Call;

/* `request` must outlive the call. */
Call *io_start(Io *io, const CommandRequest *request);

/* Waits for the call, frees it and answers as io_run does. */
CommandResult *call_finish(Call *call, GError **error);

/* Waits for the call and drops its answer. */
void call_free(Call *call);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Call, call_free)

/* The text of a file of up to 64 MB. The caller frees. */
char *io_read_text(Io *io, const char *path, GError **error);
