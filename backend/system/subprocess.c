#include "backend/system/subprocess.h"

#include "backend/system/thread_limit.h"
#include "rmgr/base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CHUNK = 64 << 10,
    OUTPUT_LIMIT = 1 << 30, /* `qstat -f` of 100,000 jobs prints about a quarter of this */
    EXIT_POLL_MICROSECONDS = 200,
    SIGNAL_EXIT_BASE = 128,
};

static gboolean take_streams(const int *streams)
{
    int fds[SUBPROCESS_STREAMS];
    for (int i = 0; i < SUBPROCESS_STREAMS; i++) {
        fds[i] = streams[i] == SUBPROCESS_NO_INPUT ? open("/dev/null", O_RDONLY) : streams[i];
        if (fds[i] < SUBPROCESS_STREAMS) /* another is about to take its number */
            fds[i] = fcntl(fds[i], F_DUPFD, SUBPROCESS_STREAMS);
    }
    for (int i = 0; i < SUBPROCESS_STREAMS; i++)
        if (dup2(fds[i], i) < 0)
            return FALSE;
    return TRUE;
}

/* It runs in the parent's memory, so it makes only system calls. It returns only on failure, with errno. */
static int become(const Subprocess *subprocess)
{
    struct sigaction action;
    for (int number = 1; number < NSIG; number++)
        if (subprocess->detached || (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN))
            sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    if (subprocess->detached)
        setsid();
    prctl(PR_SET_PDEATHSIG, subprocess->orphan_signal);
    if ((subprocess->streams && !take_streams(subprocess->streams)) ||
        (subprocess->directory && chdir(subprocess->directory) != 0))
        return errno;
    closefrom(SUBPROCESS_STREAMS);
    sigemptyset(&action.sa_mask);
    sigprocmask(SIG_SETMASK, &action.sa_mask, NULL);
    execvpe(subprocess->argv[0], (char *const *)subprocess->argv,
            subprocess->environment ? subprocess->environment : environ);
    return errno;
}

static pid_t fail_to_start(const char *program, int cause, GError **error)
{
    return fail(error, RANKTOP_ERROR_FAILED, "cannot run %s: %s", program,
                cause == EAGAIN ? THREAD_LIMIT_CURE : g_strerror(cause));
}

/* Not g_spawn, whose fork holds the model of a large job for tens of milliseconds; nor posix_spawn, which
 * cannot set an orphan's signal. */
pid_t subprocess_start(const Subprocess *subprocess, GError **error)
{
    sigset_t all;
    sigset_t usual;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    volatile int cause = 0;
    /* NOLINTBEGIN(clang-analyzer-*.vfork, clang-analyzer-unix.Vfork) */
    const pid_t pid = vfork();
    if (pid == 0) {
        cause = become(subprocess);
        _exit(1);
    }
    /* NOLINTEND(clang-analyzer-*.vfork, clang-analyzer-unix.Vfork) */
    if (pid < 0)
        cause = errno;
    else if (cause)
        waitpid(pid, NULL, 0);
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    return cause ? fail_to_start(subprocess->argv[0], cause, error) : pid;
}

int subprocess_reap(pid_t pid, int options)
{
    int status = 0;
    if (TEMP_FAILURE_RETRY(waitpid(pid, &status, options)) == 0)
        return SUBPROCESS_RUNNING;
    return WIFEXITED(status) ? WEXITSTATUS(status) : SIGNAL_EXIT_BASE + WTERMSIG(status);
}

typedef struct {
    pid_t pid;
    struct pollfd pipes[2]; /* its output and its errors; -1 once closed */
    gint64 deadline;
} RunningCommand;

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

static void close_fd(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/* Input comes from a file in memory, so that writing it can never block. */
static RunningCommand start_command(const CommandRequest *request, GError **error)
{
    const char *input = request->input ? request->input : "";
    const int source = memfd_create("input", MFD_CLOEXEC);
    int out[2] = {-1, -1};
    int err[2] = {-1, -1};
    const gboolean ready = source >= 0 && pwrite(source, input, strlen(input), 0) == (ssize_t)strlen(input) &&
                           pipe2(out, O_CLOEXEC) == 0 && pipe2(err, O_CLOEXEC) == 0;
    const int cause = errno;
    int streams[] = {source, out[1], err[1]};
    g_auto(GStrv) environment = environment_for(request);
    const Subprocess subprocess = {request->argv, environment, .streams = streams, .detached = TRUE,
                                   .orphan_signal = SIGKILL};
    const pid_t pid =
        ready ? subprocess_start(&subprocess, error) : fail_to_start(*request->argv, cause, error);
    for (int i = 0; i < SUBPROCESS_STREAMS; i++)
        close_fd(&streams[i]);
    return (RunningCommand){pid, {{out[0], POLLIN}, {err[0], POLLIN}}};
}

static void drain(struct pollfd *end, GString *bytes)
{
    char chunk[CHUNK];
    const ssize_t count = read(end->fd, chunk, sizeof chunk);
    if (count > 0)
        g_string_append_len(bytes, chunk, count);
    else if (count == 0 || errno != EINTR)
        close_fd(&end->fd);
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
        if (child->pipes[0].fd >= 0 || child->pipes[1].fd >= 0) {
            const int ready = poll(child->pipes, G_N_ELEMENTS(sinks), (int)MIN(left / 1000 + 1, G_MAXINT));
            for (gsize i = 0; ready > 0 && i < G_N_ELEMENTS(sinks); i++)
                if (child->pipes[i].revents)
                    drain(&child->pipes[i], sinks[i]);
        } else if ((result->status = subprocess_reap(child->pid, WNOHANG)) != SUBPROCESS_RUNNING) {
            return TRUE;
        } else {
            g_usleep(MIN(pause, (gulong)left));
            pause += pause / 4;
        }
    }
    return FALSE;
}

CommandResult *subprocess_run(const CommandRequest *request, double timeout, GError **error)
{
    RunningCommand child = start_command(request, error);
    child.deadline = g_get_monotonic_time() + (gint64)(timeout * G_USEC_PER_SEC);
    g_autoptr(CommandResult) result = g_new(CommandResult, 1);
    *result = (CommandResult){.out = g_string_new(NULL), .err = g_string_new(NULL)};
    if (child.pid && await_child(&child, result))
        return g_steal_pointer(&result);
    close_fd(&child.pipes[0].fd);
    close_fd(&child.pipes[1].fd);
    if (!child.pid)
        return NULL;
    kill(-child.pid, SIGKILL);
    /* One that cannot die at once, as on a stalled mount, must not hold up its caller. */
    for (int tries = 0; tries < 500 && subprocess_reap(child.pid, WNOHANG) == SUBPROCESS_RUNNING; tries++)
        g_usleep(EXIT_POLL_MICROSECONDS);
    if (floods(result))
        fail(error, RANKTOP_ERROR_FAILED, "%s printed more than %d MB", *request->argv, OUTPUT_LIMIT >> 20);
    else
        fail(error, RANKTOP_ERROR_TIMEOUT, "%s gave no answer within %g s; --timeout allows more",
             *request->argv, timeout);
    return NULL;
}
