#include "backend/inspect/replica/process.h"

#include "rmgr/base/error.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <sys/wait.h>
#include <unistd.h>

enum {
    START_MICROSECONDS = 2 * G_USEC_PER_SEC,
};

/* The build makes these from backend/guest/replica/. */
extern const unsigned char replica_program[];
extern const unsigned long replica_program_size;

struct ReplicaProcess {
    pid_t pid;
    int socket;
    ReplicaWindow *window;
};

/* The kernel gives this file to root if the process has privileges that its user lacks. */
static gboolean find_owner(pid_t original, Order *order, GError **error)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", original);
    struct stat status;
    if (stat(path, &status) != 0)
        return fail(error, RANKTOP_ERROR_GONE, "it has ended");
    if (status.st_uid == 0)
        return fail(error, RANKTOP_ERROR_DENIED,
                    "it belongs to root, and a job's code is never run as root; start it as another user");
    *order = (Order){.kind = ORDER_SEAL, .seal = {status.st_uid, status.st_gid, original}};
    return TRUE;
}

/* 0, or an errno. */
static int spawn(int socket, int window, pid_t *pid)
{
    const int program = memfd_create("ranktop-replica", MFD_CLOEXEC);
    if (program < 0)
        return errno;
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", program);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, 0);
    posix_spawn_file_actions_adddup2(&actions, window, REPLICA_WINDOW_DESCRIPTOR);
    const int error =
        write(program, replica_program, replica_program_size) < 0
            ? errno
            : posix_spawn(pid, path, &actions, NULL, (char *[]){"ranktop-replica", NULL}, (char *[]){NULL});
    posix_spawn_file_actions_destroy(&actions);
    close(program);
    return error;
}

static int start_with(ReplicaProcess *process, int window)
{
    void *mapped = ftruncate(window, sizeof(ReplicaWindow)) == 0
                       ? mmap(NULL, sizeof(ReplicaWindow), PROT_READ | PROT_WRITE, MAP_SHARED, window, 0)
                       : MAP_FAILED;
    if (mapped == MAP_FAILED)
        return errno;
    process->window = mapped;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return errno;
    process->socket = ends[0];
    const int error = spawn(ends[1], window, &process->pid);
    close(ends[1]);
    return error;
}

static int start(ReplicaProcess *process)
{
    /* Memory like this counts as a file, and to pass that limit would bring a fatal signal. */
    struct rlimit file_size;
    if (getrlimit(RLIMIT_FSIZE, &file_size) == 0 && file_size.rlim_cur < sizeof(ReplicaWindow))
        return EFBIG;
    const int window = memfd_create("ranktop-replica", MFD_CLOEXEC);
    if (window < 0)
        return errno;
    const int error = start_with(process, window);
    close(window);
    return error;
}

static int seal(ReplicaProcess *process, const Order *order)
{
    ReplicaReport report;
    if (!replica_process_ask(process, order, &report, g_get_monotonic_time() + START_MICROSECONDS))
        return ETIMEDOUT;
    return (int)report.value;
}

ReplicaProcess *replica_process_new(pid_t original, GError **error)
{
    Order order;
    if (replica_program_size == 0) {
        fail(error, RANKTOP_ERROR_FAILED, "replicas are not supported on this processor");
        return NULL;
    }
    if (!find_owner(original, &order, error))
        return NULL;
    ReplicaProcess *process = g_new(ReplicaProcess, 1);
    *process = (ReplicaProcess){.socket = -1};
    const int start_error = start(process);
    const int cause = start_error ? start_error : seal(process, &order);
    if (!cause)
        return process;
    fail(error, RANKTOP_ERROR_DENIED, "this node does not let a replica %s: %s",
         start_error ? "start" : "seal itself", g_strerror(cause));
    replica_process_free(process);
    return NULL;
}

void replica_process_free(ReplicaProcess *process)
{
    if (!process)
        return;
    if (process->pid > 0) {
        kill(process->pid, SIGKILL);
        while (waitpid(process->pid, NULL, 0) < 0 && errno == EINTR)
            continue;
    }
    if (process->socket >= 0)
        close(process->socket);
    if (process->window)
        munmap(process->window, sizeof *process->window);
    g_free(process);
}

ReplicaWindow *replica_process_window(const ReplicaProcess *process)
{
    return process->window;
}

gboolean replica_process_ask(ReplicaProcess *process, const Order *order, ReplicaReport *report,
                             gint64 deadline)
{
    if (send(process->socket, order, sizeof *order, MSG_NOSIGNAL | MSG_DONTWAIT) < 0)
        return FALSE;
    struct pollfd wait = {.fd = process->socket, .events = POLLIN};
    for (gint64 left; (left = deadline - g_get_monotonic_time()) > 0;)
        if (poll(&wait, 1, (int)(left / 1000 + 1)) > 0)
            return recv(process->socket, report, sizeof *report, MSG_DONTWAIT) == sizeof *report;
    return FALSE;
}
