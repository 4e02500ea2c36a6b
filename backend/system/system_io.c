#include "backend/system/system_io.h"

#include "backend/system/account.h"
#include "backend/system/thread_limit.h"
#include "rmgr/base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CHUNK = 64 << 10,
    OUTPUT_LIMIT = 1 << 30, /* `qstat -f` of 100,000 jobs prints about a quarter of this */
    EXIT_POLL_MICROSECONDS = 200,
};

typedef struct {
    Io io;
    double timeout;
} SystemIo;

typedef struct {
    const char *program;
    GPid pid;
    struct pollfd pipes[2]; /* its output and its errors; -1 once closed */
    gint64 deadline;
} RunningCommand;

/* A session of its own keeps the command off the terminal, and lets a wrapper script die with its children.
 */
static void prepare_child(G_GNUC_UNUSED gpointer data)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static GStrv environment_for(const CommandRequest *request)
{
    GStrv environment = g_get_environ();
    environment_drop(environment, request->unset);
    for (const char *const *entry = request->set; entry && *entry; entry++) {
        g_auto(GStrv) parts = g_strsplit(*entry, "=", 2);
        environment = g_environ_setenv(environment, parts[0], parts[1], TRUE);
    }
    return environment;
}

/* Input comes from a file in memory, so that writing it can never block. */
static gboolean start_child(RunningCommand *child, const CommandRequest *request, GError **error)
{
    const char *input = request->input ? request->input : "";
    const int source = memfd_create("input", MFD_CLOEXEC);
    g_auto(GStrv) environment = environment_for(request);
    g_autoptr(GError) cause = NULL;
    const gboolean started =
        source >= 0 && pwrite(source, input, strlen(input), 0) == (ssize_t)strlen(input) &&
        g_spawn_async_with_pipes_and_fds(NULL, request->argv, (const char *const *)environment,
                                         G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
                                             G_SPAWN_CLOEXEC_PIPES,
                                         prepare_child, NULL, source, -1, -1, NULL, NULL, 0, &child->pid,
                                         NULL, &child->pipes[0].fd, &child->pipes[1].fd, &cause);
    if (!started)
        fail(error, RANKTOP_ERROR_FAILED, "cannot run %s: %s", child->program,
             g_error_matches(cause, G_SPAWN_ERROR, G_SPAWN_ERROR_FORK) ? THREAD_LIMIT_CURE
             : cause                                                   ? cause->message
                                                                       : g_strerror(errno));
    if (source >= 0)
        close(source);
    return started;
}

static void close_pipe(struct pollfd *end)
{
    if (end->fd >= 0)
        close(end->fd);
    end->fd = -1;
}

static void drain(struct pollfd *end, GString *bytes)
{
    char chunk[CHUNK];
    const ssize_t count = read(end->fd, chunk, sizeof chunk);
    if (count > 0)
        g_string_append_len(bytes, chunk, count);
    else if (count == 0 || errno != EINTR)
        close_pipe(end);
}

static gboolean floods(const CommandResult *result)
{
    return result->out->len + result->err->len > OUTPUT_LIMIT;
}

/* FALSE if the child is still running at its deadline, or floods. */
static gboolean await_child(RunningCommand *child, CommandResult *result)
{
    GString *sinks[] = {result->out, result->err};
    gulong pause = EXIT_POLL_MICROSECONDS;
    for (gint64 left; (left = child->deadline - g_get_monotonic_time()) > 0 && !floods(result);) {
        int status = 0;
        if (child->pipes[0].fd >= 0 || child->pipes[1].fd >= 0) {
            const int ready = poll(child->pipes, G_N_ELEMENTS(sinks), (int)MIN(left / 1000 + 1, G_MAXINT));
            for (gsize i = 0; ready > 0 && i < G_N_ELEMENTS(sinks); i++)
                if (child->pipes[i].revents)
                    drain(&child->pipes[i], sinks[i]);
        } else if (waitpid(child->pid, &status, WNOHANG) == child->pid) {
            result->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
            return TRUE;
        } else {
            g_usleep(MIN(pause, (gulong)left));
            pause += pause / 4;
        }
    }
    return FALSE;
}

static void end_child(RunningCommand *child)
{
    close_pipe(&child->pipes[0]);
    close_pipe(&child->pipes[1]);
    kill(-child->pid, SIGKILL);
    /* One that cannot die at once, as on a stalled mount, must not hold up its caller. */
    for (int tries = 0; tries < 500 && waitpid(child->pid, NULL, WNOHANG) == 0; tries++)
        g_usleep(EXIT_POLL_MICROSECONDS);
}

static CommandResult *run_command(Io *io, const CommandRequest *request, GError **error)
{
    const double timeout = ((SystemIo *)io)->timeout;
    RunningCommand child = {.program = request->argv[0],
                            .pipes = {{.events = POLLIN}, {.events = POLLIN}},
                            .deadline = g_get_monotonic_time() + (gint64)(timeout * G_USEC_PER_SEC)};
    if (!start_child(&child, request, error))
        return NULL;
    g_autoptr(CommandResult) result = g_new0(CommandResult, 1);
    result->out = g_string_new(NULL);
    result->err = g_string_new(NULL);
    if (await_child(&child, result))
        return g_steal_pointer(&result);
    end_child(&child);
    if (floods(result))
        fail(error, RANKTOP_ERROR_FAILED, "%s printed more than %d MB", child.program, OUTPUT_LIMIT >> 20);
    else
        fail(error, RANKTOP_ERROR_TIMEOUT, "%s gave no answer within %g s; --timeout allows more",
             child.program, timeout);
    return NULL;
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
