#include "backend/transport/io/child.h"

#include "backend/system/errand.h"
#include "backend/system/subprocess.h"
#include "backend/transport/io/outbox.h"
#include "rmgr/base/error.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    READ_SIZE = 32 << 10,
    COMPLAINTS_KEPT = 4 << 10,
    EXIT_POLL_MICROSECONDS = 2000,
    EXIT_POLLS = 250,
};

/* Starting can block on a stalled PATH, so it is an errand. */
typedef struct {
    GStrv argv;
    GStrv environment;
    pid_t pid; /* 0 unless it runs */
    int fds[CHILD_FILES];
    GError *error;
    guint grace_seconds;
} Process;

struct Child {
    Task task;
    Errand *start;
    Process *process; /* once started */
    const ChildKind *kind;
    gpointer data;
    Outbox outbox;
    GString *complaints;
    guint exit_polls;
    gboolean ended;
};

/* Sockets rather than pipes, as they can be written without risk of SIGPIPE. */
static void spawn(gpointer data)
{
    Process *process = data;
    int theirs[CHILD_FILES];
    int made = 0;
    for (int pair[2]; made < CHILD_FILES && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) == 0;
         made++) {
        process->fds[made] = pair[0];
        theirs[made] = pair[1];
    }
    const Subprocess subprocess = {(const char *const *)process->argv, process->environment,
                                   .streams = theirs, .detached = TRUE};
    if (made == CHILD_FILES)
        process->pid = subprocess_start(&subprocess, &process->error);
    else
        fail(&process->error, RANKTOP_ERROR_FAILED, "cannot run %s: %s", process->argv[0], g_strerror(errno));
    while (made > 0)
        close(theirs[--made]);
}

static gboolean reap(gpointer data)
{
    pid_t pid = GPOINTER_TO_INT(data);
    if (subprocess_reap(pid, WNOHANG) != SUBPROCESS_RUNNING)
        return G_SOURCE_REMOVE;
    kill(pid, SIGKILL);
    return G_SOURCE_CONTINUE;
}

static void process_free(gpointer data)
{
    Process *process = data;
    for (int i = 0; i < CHILD_FILES; i++)
        if (process->fds[i] >= 0)
            close(process->fds[i]);
    if (process->pid > 0) {
        kill(process->pid, SIGTERM);
        kill(process->pid, SIGCONT);
        g_timeout_add_seconds(process->grace_seconds, reap, GINT_TO_POINTER(process->pid));
    }
    g_strfreev(process->argv);
    g_strfreev(process->environment);
    g_clear_error(&process->error);
    g_free(process);
}

static void end(Child *child, int status)
{
    child->ended = TRUE;
    child->kind->ended(status, child->complaints->str, child->data);
}

static void write_input(Child *child)
{
    gsize length;
    for (const char *bytes; (bytes = outbox_peek(&child->outbox, &length));) {
        gssize sent = send(child->process->fds[STDIN_FILENO], bytes, length, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent < 0 && errno == EAGAIN)
            return;
        outbox_consume(&child->outbox, sent < 0 ? length : (gsize)sent);
    }
}

/* Reads one piece. Returns whether more may be there. */
static gboolean read_from(Child *child, int stream)
{
    int *fd = &child->process->fds[stream];
    if (*fd < 0)
        return FALSE;
    char bytes[READ_SIZE];
    gssize length = recv(*fd, bytes, sizeof bytes, MSG_DONTWAIT);
    if (length <= 0) {
        if (length == 0 || errno != EAGAIN)
            task_close(&child->task, fd);
        return FALSE;
    }
    if (stream == STDOUT_FILENO) {
        child->kind->output(bytes, (gsize)length, child->data);
        return TRUE;
    }
    g_string_append_len(child->complaints, bytes, length);
    if (child->complaints->len > COMPLAINTS_KEPT)
        g_string_erase(child->complaints, 0, (gssize)(child->complaints->len - COMPLAINTS_KEPT));
    return TRUE;
}

/* Its output has closed, so its exit is due; one that lingers is given up. */
static void await_exit(Child *child)
{
    const int status = subprocess_reap(child->process->pid, WNOHANG);
    if (status != SUBPROCESS_RUNNING) {
        child->process->pid = 0;
    } else if (child->exit_polls++ < EXIT_POLLS) {
        task_wake_at(&child->task, g_get_monotonic_time() + EXIT_POLL_MICROSECONDS);
        return;
    }
    read_from(child, STDERR_FILENO);
    end(child, status == SUBPROCESS_RUNNING ? 0 : status);
}

static gboolean adopt_process(Child *child)
{
    Process *process = child->process = errand_result(child->start);
    if (!process)
        return FALSE;
    if (process->error) {
        g_string_assign(child->complaints, process->error->message);
        end(child, CHILD_NOT_STARTED);
        return FALSE;
    }
    for (int i = 0; i < CHILD_FILES; i++)
        task_watch(&child->task, process->fds[i]);
    return TRUE;
}

static void run(gpointer data)
{
    Child *child = data;
    if (child->ended || (!child->process && !adopt_process(child)))
        return;
    write_input(child);
    gboolean more_complaints = read_from(child, STDERR_FILENO);
    gboolean more_output = read_from(child, STDOUT_FILENO);
    if (child->process->fds[STDOUT_FILENO] < 0)
        await_exit(child);
    else if (more_complaints || more_output)
        task_wake(&child->task);
}

Child *child_start(Loop *loop, const char *const *argv, GStrv environment, const ChildKind *kind,
                   gpointer data)
{
    Process *process = g_new(Process, 1);
    *process = (Process){
        .argv = g_strdupv((GStrv)argv),
        .environment = environment ? environment : g_get_environ(),
        .fds = {-1, -1, -1},
        .grace_seconds = kind->grace_seconds,
    };
    Child *child = g_new(Child, 1);
    *child = (Child){.kind = kind, .data = data, .complaints = g_string_new(NULL)};
    task_init(&child->task, loop, run, child);
    child->start = errand_start(LANE_PROGRAMS, task_waiter(&child->task), spawn, process, process_free);
    return child;
}

void child_send(Child *child, GBytes *bytes)
{
    outbox_add(&child->outbox, bytes);
    task_wake(&child->task);
}

const char *child_complaints(const Child *child)
{
    return child->complaints->str;
}

void child_free(Child *child)
{
    for (int i = 0; child->process && i < CHILD_FILES; i++)
        task_close(&child->task, &child->process->fds[i]);
    errand_free(child->start);
    task_clear(&child->task);
    outbox_clear(&child->outbox);
    g_string_free(child->complaints, TRUE);
    g_free(child);
}
