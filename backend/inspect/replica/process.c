#include "backend/inspect/replica/process.h"

#include "backend/system/subprocess.h"
#include "rmgr/base/error.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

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

static gboolean refuse(GError **error, const char *what, int cause)
{
    return fail(error, RANKTOP_ERROR_DENIED, "this node does not let a replica %s: %s", what,
                g_strerror(cause));
}

/* Its descriptors are its socket, its window and its program, in that order. Returns 0, or an errno. */
static int make_streams(ReplicaProcess *process, int *streams)
{
    /* Such memory counts as a file, and to pass the limit on those would bring a fatal signal. */
    struct rlimit file_size;
    if (getrlimit(RLIMIT_FSIZE, &file_size) == 0 && file_size.rlim_cur < sizeof(ReplicaWindow))
        return EFBIG;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return errno;
    process->socket = ends[0];
    streams[0] = ends[1];
    const int window = streams[REPLICA_WINDOW_DESCRIPTOR] = memfd_create("ranktop-replica", MFD_CLOEXEC);
    const int program = streams[REPLICA_PROGRAM_DESCRIPTOR] = memfd_create("ranktop-replica", MFD_CLOEXEC);
    if (window < 0 || program < 0 || ftruncate(window, sizeof(ReplicaWindow)) != 0 ||
        write(program, replica_program, replica_program_size) < 0)
        return errno;
    void *mapped = mmap(NULL, sizeof(ReplicaWindow), PROT_READ | PROT_WRITE, MAP_SHARED, window, 0);
    if (mapped == MAP_FAILED)
        return errno;
    process->window = mapped;
    return 0;
}

static gboolean start(ReplicaProcess *process, GError **error)
{
    int streams[SUBPROCESS_STREAMS] = {-1, -1, -1};
    const int cause = make_streams(process, streams);
    const Subprocess subprocess = {.argv = (const char *const[]){"/proc/self/fd/2", "ranktop-replica", NULL},
                                   .environment = (char *[]){NULL},
                                   .directory = "/",
                                   .streams = streams,
                                   .orphan_signal = SIGKILL};
    if (cause)
        refuse(error, "start", cause);
    else if (!(process->pid = subprocess_start(&subprocess, error)))
        g_prefix_error(error, "this node does not let a replica start: ");
    for (guint i = 0; i < G_N_ELEMENTS(streams); i++)
        if (streams[i] >= 0)
            close(streams[i]);
    return process->pid != 0;
}

static gboolean seal(ReplicaProcess *process, const Order *order, GError **error)
{
    ReplicaReport report;
    if (!replica_process_ask(process, order, &report, g_get_monotonic_time() + START_MICROSECONDS))
        return fail(error, RANKTOP_ERROR_FAILED, "its replica gave no sign of life");
    return report.event == REPLICA_DONE || refuse(error, "seal itself", (int)report.value);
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
    if (start(process, error) && seal(process, &order, error))
        return process;
    replica_process_free(process);
    return NULL;
}

void replica_process_free(ReplicaProcess *process)
{
    if (!process)
        return;
    if (process->pid > 0) {
        kill(process->pid, SIGKILL);
        subprocess_reap(process->pid, 0);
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
