#include "backend/guest/replica/pretend.h"

#include "backend/guest/replica/kernel.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <time.h>

enum {
    LONG_SLEEP_SECONDS = 10, /* no loop that polls sleeps for longer */
    INVENTED_DESCRIPTOR = 900,
};

static long allocate(Pretence *pretence, uint64_t size, long flags)
{
    const uint64_t start = pretence->arena_top;
    if (!(flags & MAP_ANONYMOUS) || flags & MAP_FIXED || size > REPLICA_RETURN - start)
        return -ENOMEM;
    pretence->arena_top += (size + REPLICA_PAGE_SIZE - 1) & -(uint64_t)REPLICA_PAGE_SIZE;
    return (long)start;
}

static long total_size(const struct iovec *parts, long count)
{
    long size = 0;
    for (long i = 0; i < count && i < UIO_MAXIOV; i++)
        size += (long)parts[i].iov_len;
    return size;
}

/* By way of a copy, since the kernel would not fetch a page that the replica lacks. */
static struct timespec read_clock(long clock)
{
    struct timespec now = {0};
    kernel(SYS_clock_gettime, clock, (long)&now, 0);
    return now;
}

static ReplicaEvent sleep_for(const struct timespec *time, time_t from)
{
    return time->tv_sec - from > LONG_SLEEP_SECONDS ? REPLICA_BLOCKED : REPLICA_DONE;
}

static long result_of(Pretence *pretence, long number, const long *arguments)
{
    switch (number) {
    case SYS_mmap:
        return allocate(pretence, (uint64_t)arguments[1], arguments[3]);
    case SYS_getpid:
        return pretence->pid;
    case SYS_gettid:
        return pretence->tid;
    case SYS_clock_gettime:
        *(struct timespec *)arguments[1] = read_clock(arguments[0]);
        return 0;
    case SYS_gettimeofday: {
        const struct timespec now = read_clock(CLOCK_REALTIME);
        *(struct timeval *)arguments[0] = (struct timeval){now.tv_sec, now.tv_nsec / 1000};
        return 0;
    }
    case SYS_write:
        return arguments[0] == 1 || arguments[0] == 2 ? arguments[2] : -EAGAIN;
    case SYS_process_vm_readv:
    case SYS_process_vm_writev:
        return total_size((const struct iovec *)arguments[1], arguments[2]);
    case SYS_socket:
        return INVENTED_DESCRIPTOR;
    case SYS_connect:
        return -EINPROGRESS;
    case SYS_read:
    case SYS_readv:
    case SYS_writev:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_accept:
    case SYS_accept4:
        return -EAGAIN;
    case SYS_poll:
    case SYS_ppoll:
    case SYS_select:
    case SYS_pselect6:
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
    case SYS_epoll_ctl:
    case SYS_sched_yield:
    case SYS_restart_syscall:
    case SYS_munmap:
    case SYS_mprotect:
    case SYS_madvise:
    case SYS_brk:
    case SYS_rt_sigprocmask:
    case SYS_rt_sigaction:
    case SYS_setsockopt:
    case SYS_bind:
    case SYS_fcntl:
    case SYS_close:
        return 0;
    default:
        return -ENOSYS;
    }
}

ReplicaEvent pretend_call(Pretence *pretence, long number, const long *arguments, long *result)
{
    const long operation = arguments[1] & FUTEX_CMD_MASK;
    *result = 0;
    switch (number) {
    case SYS_exit:
    case SYS_exit_group:
    case SYS_kill:
    case SYS_tkill:
    case SYS_tgkill:
        return REPLICA_CRASHED;
    case SYS_pause:
    case SYS_rt_sigsuspend:
        return REPLICA_BLOCKED;
    case SYS_futex:
        return operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET ? REPLICA_BLOCKED : REPLICA_DONE;
    case SYS_nanosleep:
        return sleep_for((const struct timespec *)arguments[0], 0);
    case SYS_clock_nanosleep:
        return sleep_for((const struct timespec *)arguments[2],
                         arguments[1] & TIMER_ABSTIME ? read_clock(arguments[0]).tv_sec : 0);
    default:
        *result = result_of(pretence, number, arguments);
        return REPLICA_DONE;
    }
}
