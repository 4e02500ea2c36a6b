#include "backend/agent/sensors/wait.h"

#include "backend/agent/sensors/pages.h"
#include "backend/system/proc.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>

enum {
    SECONDS_FOR_EVER = 365 * 24 * 3600,
    MUTEX_OWNER_WORD = 2, /* in glibc's pthread_mutex_t, after the lock and its count */
};

typedef struct {
    pid_t pid;
    Target *target;
    const guint64 *args;
    const SensorInput *input;
    KernelWait wait;
} Reading;

static gboolean read_argument(const Reading *reading, guint64 address, void *value, gsize size)
{
    return trace_read(reading->input->thread->trace, reading->target, address, value, size);
}

static double seconds_of(struct timespec time)
{
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void set_timeout(Reading *reading, double seconds)
{
    reading->wait.timed = seconds < SECONDS_FOR_EVER;
    reading->wait.seconds = CLAMP(seconds, 0, SECONDS_FOR_EVER);
    reading->wait.measured = TRUE;
}

/* `clock` is negative for a span of time. */
static void read_timeout(Reading *reading, guint64 address, clockid_t clock, long fraction_unit)
{
    struct timespec time = {0};
    struct timespec now = {0};
    if (!address)
        return;
    read_argument(reading, address, &time, sizeof time);
    time.tv_nsec = time.tv_nsec % 1000000000 * fraction_unit;
    if (clock >= 0)
        clock_gettime(clock, &now);
    set_timeout(reading, seconds_of(time) - seconds_of(now));
}

static void read_sleep(Reading *reading, const guint64 *times, clockid_t clock)
{
    read_timeout(reading, times[0], clock, 1);
    reading->wait.kind = reading->wait.timed ? WAIT_SLEEP : WAIT_SIGNAL;
    reading->wait.remainder_address = times[1];
}

static void read_clock_sleep(Reading *reading)
{
    read_sleep(reading, reading->args + 2,
               reading->args[1] & TIMER_ABSTIME ? (clockid_t)reading->args[0] : -1);
}

static void read_plain_sleep(Reading *reading)
{
    read_sleep(reading, reading->args, -1);
}

static gboolean has_frame(const SensorInput *input, const char *part)
{
    const Stack *stack = input->thread->trace ? input->thread->trace->stack : NULL;
    for (guint i = stack ? stack->depth : 0; i-- > 0 && stack->frames[i].role != ROLE_USER;)
        if (strstr(stack->frames[i].function, part))
            return TRUE;
    return FALSE;
}

static gboolean is_thread_of(pid_t pid, guint32 tid)
{
    ProcStat stat;
    return tid > 2 && tid <= FUTEX_TID_MASK && proc_stat(pid, (pid_t)tid, &stat);
}

/* A join waits on a word that holds the thread's id; a contended mutex keeps its owner's. */
static void read_futex(Reading *reading)
{
    KernelWait *wait = &reading->wait;
    const guint64 *args = reading->args;
    const gboolean absolute = (args[1] & FUTEX_CMD_MASK) != FUTEX_WAIT;
    read_timeout(reading, args[3],
                 !absolute                        ? -1
                 : args[1] & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME
                                                  : CLOCK_MONOTONIC,
                 1);
    wait->kind = WAIT_FUTEX;
    guint32 words[MUTEX_OWNER_WORD + 1];
    const Mapping *mapping = target_mapping_at(reading->target, args[0]);
    wait->shared = !(args[1] & FUTEX_PRIVATE_FLAG) && mapping && mapping_is_shared_memory(mapping);
    if (!(args[1] & FUTEX_PRIVATE_FLAG) && !wait->shared && is_thread_of(reading->pid, (guint32)args[2])) {
        wait->kind = WAIT_THREAD;
        wait->target = (pid_t)args[2];
    } else if (has_frame(reading->input, "mutex") && !has_frame(reading->input, "cond") &&
               read_argument(reading, args[0], words, sizeof words)) {
        wait->target = (pid_t)(words[MUTEX_OWNER_WORD] & FUTEX_TID_MASK);
    }
}

static void read_descriptor(Reading *reading, int fd, WaitKind otherwise)
{
    static const struct {
        const char *prefix;
        WaitKind kind;
    } kinds[] = {
        {"pipe:", WAIT_PIPE},        {"socket:", WAIT_SOCKET},
        {"/dev/nvidia", WAIT_GPU},   {"/dev/kfd", WAIT_GPU},
        {"/dev/dri/", WAIT_GPU},     {"/dev/pts/", WAIT_TERMINAL},
        {"/dev/tty", WAIT_TERMINAL}, {"anon_inode:[timerfd]", WAIT_SLEEP},
        {"anon_inode:", WAIT_POLL},
    };
    reading->wait.fd = fd;
    reading->wait.kind = otherwise;
    g_autofree char *object = kernel_wait_object(&reading->wait, reading->input);
    for (guint i = G_N_ELEMENTS(kinds); object && i-- > 0;)
        if (g_str_has_prefix(object, kinds[i].prefix))
            reading->wait.kind = kinds[i].kind;
    reading->wait.timed |= reading->wait.kind == WAIT_SLEEP;
}

static void read_file_call(Reading *reading)
{
    read_descriptor(reading, (int)reading->args[0], WAIT_DISK);
}

static void read_lock(Reading *reading)
{
    reading->wait.kind = WAIT_FILE_LOCK;
    reading->wait.fd = (int)reading->args[0];
}

static void read_path_call(Reading *reading)
{
    reading->wait.kind = WAIT_DISK;
    reading->wait.path_address = reading->args[0];
}

static void read_path_at_call(Reading *reading)
{
    read_descriptor(reading, (int)reading->args[0], WAIT_DISK);
    reading->wait.path_address = reading->args[1];
}

static void read_child_wait(Reading *reading)
{
    reading->wait.kind = WAIT_CHILD;
    reading->wait.target = reading->input->thread->syscall == SYS_wait4 ? MAX((pid_t)reading->args[0], 0) : 0;
}

/* A program that catches SIGALRM probably has an alarm set, which /proc does not show. */
gboolean kernel_wait_expects_alarm(pid_t pid)
{
    g_autofree char *status = proc_read(pid, 0, "status", NULL);
    g_autofree char *caught = proc_field(status, "SigCgt");
    g_autofree char *timers = proc_read(pid, 0, "timers", NULL);
    return (caught && g_ascii_strtoull(caught, NULL, 16) & 1U << (SIGALRM - 1)) || (timers && *timers);
}

static void read_signal_wait(Reading *reading)
{
    if (reading->input->thread->syscall == SYS_rt_sigtimedwait)
        read_timeout(reading, reading->args[2], -1, 1);
    reading->wait.timed |= kernel_wait_expects_alarm(reading->pid);
    reading->wait.kind = reading->wait.timed ? WAIT_SLEEP : WAIT_SIGNAL;
}

static void read_watched(Reading *reading, guint64 count, int first_fd)
{
    if (count == 0)
        reading->wait.kind = reading->wait.timed ? WAIT_SLEEP : WAIT_SIGNAL;
    else
        read_descriptor(reading, first_fd, WAIT_POLL);
    if (count > 1 && reading->wait.kind != WAIT_PIPE)
        reading->wait = (KernelWait){
            .kind = WAIT_POLL, .fd = -1, .timed = reading->wait.timed, .seconds = reading->wait.seconds};
}

static void read_milliseconds(Reading *reading, guint64 argument)
{
    if ((int)argument >= 0)
        set_timeout(reading, (int)argument / 1e3);
}

static void read_poll(Reading *reading)
{
    struct pollfd first = {.fd = -1};
    read_argument(reading, reading->args[0], &first, sizeof first);
    if (reading->input->thread->syscall == SYS_ppoll)
        read_timeout(reading, reading->args[2], -1, 1);
    else
        read_milliseconds(reading, reading->args[2]);
    read_watched(reading, (guint32)reading->args[1], first.fd);
    reading->wait.remainder_address = reading->input->thread->syscall == SYS_ppoll ? reading->args[2] : 0;
}

/* The highest descriptor stands for the set. */
static void read_select(Reading *reading)
{
    const guint64 *args = reading->args;
    read_timeout(reading, args[4], -1, reading->input->thread->syscall == SYS_pselect6 ? 1 : 1000);
    read_watched(reading, (int)args[0] > 0 && (args[1] || args[2]), (int)(args[0] - 1));
    reading->wait.remainder_address = args[4];
}

static void read_epoll(Reading *reading)
{
    reading->wait.kind = WAIT_POLL;
    read_milliseconds(reading, reading->args[3]);
}

static void read_shared_wait(Reading *reading)
{
    reading->wait.kind = WAIT_FUTEX;
    reading->wait.shared = TRUE;
}

/* Another tool has interrupted the call; its arguments are still in place. */
static void read_restarted(Reading *reading)
{
    if (has_frame(reading->input, "clock_nanosleep"))
        read_clock_sleep(reading);
    else if (has_frame(reading->input, "nanosleep"))
        read_plain_sleep(reading);
    else if (has_frame(reading->input, "poll"))
        read_poll(reading);
    else
        read_futex(reading);
}

static const struct {
    glong number;
    void (*read)(Reading *reading);
} calls[] = {
    {SYS_futex, read_futex},
    {SYS_clock_nanosleep, read_clock_sleep},
    {SYS_nanosleep, read_plain_sleep},
    {SYS_restart_syscall, read_restarted},
    {SYS_ppoll, read_poll},
    {SYS_pselect6, read_select},
    {SYS_epoll_pwait, read_epoll},
    {SYS_wait4, read_child_wait},
    {SYS_waitid, read_child_wait},
    {SYS_clone, read_child_wait},
    {SYS_clone3, read_child_wait},
    {SYS_rt_sigsuspend, read_signal_wait},
    {SYS_rt_sigtimedwait, read_signal_wait},
    {SYS_flock, read_lock},
    {SYS_fcntl, read_lock},
    {SYS_semop, read_shared_wait},
    {SYS_semtimedop, read_shared_wait},
    {SYS_msgrcv, read_shared_wait},
    {SYS_mq_timedreceive, read_shared_wait},
    {SYS_read, read_file_call},
    {SYS_write, read_file_call},
    {SYS_readv, read_file_call},
    {SYS_writev, read_file_call},
    {SYS_pread64, read_file_call},
    {SYS_pwrite64, read_file_call},
    {SYS_preadv, read_file_call},
    {SYS_pwritev, read_file_call},
    {SYS_ioctl, read_file_call},
    {SYS_getdents64, read_file_call},
    {SYS_ftruncate, read_file_call},
    {SYS_fallocate, read_file_call},
    {SYS_recvfrom, read_file_call},
    {SYS_recvmsg, read_file_call},
    {SYS_sendto, read_file_call},
    {SYS_sendmsg, read_file_call},
    {SYS_accept, read_file_call},
    {SYS_accept4, read_file_call},
    {SYS_connect, read_file_call},
    {SYS_fsync, read_file_call},
    {SYS_fdatasync, read_file_call},
    {SYS_syncfs, read_file_call},
    {SYS_sync, read_file_call},
    {SYS_msync, read_file_call},
    {SYS_sync_file_range, read_file_call},
    {SYS_close, read_file_call},
    {SYS_openat, read_path_at_call},
    {SYS_newfstatat, read_path_at_call},
    {SYS_statx, read_path_at_call},
    {SYS_faccessat, read_path_at_call},
    {SYS_mkdirat, read_path_at_call},
    {SYS_unlinkat, read_path_at_call},
    {SYS_statfs, read_path_call},
#ifdef SYS_poll /* newer processors lack these */
    {SYS_poll, read_poll},
    {SYS_select, read_select},
    {SYS_epoll_wait, read_epoll},
    {SYS_pause, read_signal_wait},
    {SYS_vfork, read_child_wait},
    {SYS_open, read_path_call},
    {SYS_creat, read_path_call},
    {SYS_stat, read_path_call},
    {SYS_lstat, read_path_call},
    {SYS_access, read_path_call},
    {SYS_mkdir, read_path_call},
    {SYS_rename, read_path_call},
    {SYS_unlink, read_path_call},
#endif
};

/* Parts of the names of the kernel's functions. Where `timed` is set, the channel does not tell. */
static const struct {
    const char *part;
    WaitKind kind;
    gboolean timed;
} channels[] = {
    {"pipe", WAIT_PIPE},
    {"wait_for_partner", WAIT_PIPE},
    {"fifo_open", WAIT_PIPE},
    {"nanosleep", WAIT_SLEEP, TRUE},
    {"futex", WAIT_FUTEX, TRUE},
    {"poll", WAIT_POLL, TRUE},
    {"select", WAIT_POLL, TRUE},
    {"locks_", WAIT_FILE_LOCK},
    {"setlk", WAIT_FILE_LOCK},
    {"flock", WAIT_FILE_LOCK},
    {"do_wait", WAIT_CHILD},
    {"pause", WAIT_SIGNAL},
    {"sigsuspend", WAIT_SIGNAL},
    {"unix_stream", WAIT_SOCKET},
    {"sk_wait", WAIT_SOCKET},
    {"accept", WAIT_SOCKET},
    {"request_wait_answer", WAIT_DISK},
};

/* It also tells a named pipe from a file, which only a call that might block could do otherwise. */
static void read_channel(Reading *reading)
{
    KernelWait *wait = &reading->wait;
    const ThreadCapture *thread = reading->input->thread;
    g_autofree char *channel = proc_read(reading->pid, thread->tid, "wchan", NULL);
    wait->frozen = channel && (strstr(channel, "refrigerator") || strstr(channel, "freezer"));
    /* It woke before it could be captured, so the channel is that of a later wait, if any. */
    if (!wait->frozen && thread->state == 'S' && thread->awake)
        return;
    for (guint i = 0; channel && i < G_N_ELEMENTS(channels); i++) {
        if (strstr(channel, channels[i].part) && (wait->kind == WAIT_NONE || channels[i].kind == WAIT_PIPE)) {
            wait->kind = channels[i].kind;
            wait->timed = channels[i].timed;
            return;
        }
    }
    if (wait->kind == WAIT_NONE) {
        wait->kind = thread->state == 'D' ? WAIT_DISK : WAIT_OTHER;
        wait->timed = thread->state != 'D' && thread->syscall < 0;
    }
}

KernelWait kernel_wait_of(const SensorInput *input)
{
    const ThreadCapture *thread = input->thread;
    Reading reading = {input->pid, input->target, thread->args, input, {.fd = -1}};
    for (guint i = 0; thread->syscall >= 0 && i < G_N_ELEMENTS(calls); i++)
        if (calls[i].number == thread->syscall)
            calls[i].read(&reading);
    const gboolean asleep = thread->state == 'S' || thread->state == 'D';
    if (asleep && (reading.wait.kind == WAIT_NONE || reading.wait.kind == WAIT_DISK))
        read_channel(&reading);
    if (input->position.habit == HABIT_GPU)
        reading.wait = (KernelWait){.kind = WAIT_GPU, .fd = -1, .timed = TRUE};
    return reading.wait;
}

char *kernel_wait_object(const KernelWait *wait, const SensorInput *input)
{
    char name[NAME_MAX + 1] = "";
    for (gsize at = 0; wait->path_address && at < NAME_MAX; at++)
        if (!trace_read(input->thread->trace, input->target, wait->path_address + at, name + at, 1) ||
            !name[at])
            break;
    if (name[0] == '/')
        return g_strdup(name);
    if (wait->fd < 0 && !name[0])
        return NULL;
    g_autofree char *entry = wait->fd >= 0 ? g_strdup_printf("fd/%d", wait->fd) : g_strdup("cwd");
    g_autofree char *base = proc_link(input->pid, entry);
    return base ? g_build_filename(base, name, NULL) : NULL;
}

void sense_wait(SensorInput *input)
{
    Observation *observation = input->observation;
    const KernelWait *wait = &input->wait;
    if (wait->kind == WAIT_NONE && !wait->frozen)
        return;
    observation_set_text(observation, FACT_WAIT, wait_name(wait->kind));
    observation_set_number(observation, FACT_WAIT_TARGET, wait->target);
    observation_set_number(observation, FACT_WAIT_FD, wait->fd);
    observation_set_number(observation, FACT_WAIT_TIMED, wait->timed);
    observation_set_number(observation, FACT_WAIT_SHARED, wait->shared);
    observation_set_number(observation, FACT_FROZEN, wait->frozen);
    if (wait->measured || wait->seconds > 0)
        observation_set_number(observation, FACT_WAIT_TIME, (gint64)(wait->seconds * G_USEC_PER_SEC));
}
