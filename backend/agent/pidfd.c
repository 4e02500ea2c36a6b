#include "backend/agent/pidfd.h"

#include "backend/system/proc.h"

#include <errno.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The first version of the kernel's struct pidfd_info, which older headers lack. */
typedef struct {
    guint64 mask;
    guint64 cgroup;
    guint32 ids[11];
    gint32 exit_status;
} PidfdInfo;

#define GET_INFO _IOWR(0xFF, 11, PidfdInfo)

enum {
    INFO_EXIT = 1 << 3,
};

static gboolean lives(const ProcessId *process)
{
    ProcStat stat;
    return proc_stat(process->pid, 0, &stat) && stat.start_time == process->start_time &&
           (stat.state != 'Z' || stat.thread_count > 1);
}

int pidfd_for(const ProcessId *process)
{
    /* Checked after the opening, so that the descriptor cannot be of a later process. */
    int pidfd = (int)syscall(SYS_pidfd_open, process->pid, 0);
    int cause = errno;
    if (!lives(process)) {
        if (pidfd >= 0)
            close(pidfd);
        pidfd = -1;
        cause = ESRCH;
    }
    errno = cause;
    return pidfd;
}

gboolean pidfd_exit_status(int pidfd, int *status)
{
    PidfdInfo info = {.mask = INFO_EXIT};
    if (ioctl(pidfd, GET_INFO, &info) != 0 || !(info.mask & INFO_EXIT))
        return FALSE;
    *status = info.exit_status;
    return TRUE;
}

Delivery pidfd_deliver(const ProcessId *process, int signal)
{
    int pidfd = pidfd_for(process);
    if (pidfd < 0 && errno == ESRCH)
        return DELIVERY_GONE;
    /* Many clusters run kernels from before pidfds. There the start time was checked a moment ago. */
    long result =
        pidfd >= 0 ? syscall(SYS_pidfd_send_signal, pidfd, signal, NULL, 0) : kill(process->pid, signal);
    int cause = errno;
    if (pidfd >= 0)
        close(pidfd);
    if (result == 0)
        return DELIVERY_SENT;
    return cause == ESRCH ? DELIVERY_GONE : DELIVERY_DENIED;
}
