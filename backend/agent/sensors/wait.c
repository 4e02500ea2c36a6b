/* What a thread waits for in the kernel, from its system call or, without ptrace, its wait channel. */
#include "backend/agent/sensors/pages.h"
#include "backend/agent/sensors/sensor.h"
#include "backend/system/proc.h"

#include <limits.h>
#include <linux/futex.h>
#include <poll.h>
#include <sys/syscall.h>
#include <time.h>

enum {
    SECONDS_FOR_EVER = 365 * 24 * 3600,
    MUTEX_OWNER_WORD = 2, /* in glibc's pthread_mutex_t, after the lock and its count */
    NO_CLOCK = -1,        /* the time-out is a span of time */
};

static gboolean read_memory(const SensorInput *input, guint64 address, void *value, gsize size)
{
    return trace_read(input->thread->trace, input->target, address, value, size);
}

char *sensor_wait_object(const SensorInput *input)
{
    const KernelWait *wait = &input->wait;
    char name[NAME_MAX + 1] = "";
    for (gsize at = 0; wait->path_address && at < NAME_MAX; at++)
        if (!read_memory(input, wait->path_address + at, name + at, 1) || !name[at])
            break;
    if (name[0] == '/')
        return g_strdup(name);
    if (wait->fd < 0 && !name[0])
        return NULL;
    g_autofree char *base = proc_descriptor(input->pid, wait->fd);
    return base ? g_build_filename(base, name, NULL) : NULL;
}

static void set_timeout(KernelWait *wait, double seconds)
{
    wait->timed = seconds < SECONDS_FOR_EVER;
    wait->seconds = CLAMP(seconds, 0, SECONDS_FOR_EVER);
}

static void read_timeout(SensorInput *input, guint64 address, clockid_t clock, double fractions_a_second)
{
    struct timespec time = {0};
    struct timespec now = {0};
    if (!address)
        return;
    read_memory(input, address, &time, sizeof time);
    if (clock >= 0)
        clock_gettime(clock, &now);
    set_timeout(&input->wait, (double)time.tv_sec - (double)now.tv_sec +
                                  ((double)time.tv_nsec - (double)now.tv_nsec) / fractions_a_second);
}

static void read_sleep(SensorInput *input, const guint64 *args)
{
    read_timeout(input, args[0], NO_CLOCK, 1e9);
    input->wait.remainder_address = args[1];
}

static void read_clock_sleep(SensorInput *input, const guint64 *args)
{
    read_timeout(input, args[2], args[1] & TIMER_ABSTIME ? (clockid_t)args[0] : NO_CLOCK, 1e9);
    input->wait.remainder_address = args[3];
}

static gboolean has_frame(const SensorInput *input, const char *part)
{
    const Stack *stack = input->thread->trace ? input->thread->trace->stack : NULL;
    for (guint i = stack ? stack->depth : 0; i-- > 0 && stack->frames[i].role != ROLE_USER;)
        if (strstr(stack->frames[i].function, part))
            return TRUE;
    return FALSE;
}

/* A join waits on a word that holds the thread's id; a contended mutex keeps its owner's. */
static void read_futex(SensorInput *input, const guint64 *args)
{
    KernelWait *wait = &input->wait;
    const clockid_t clock = args[1] & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;
    read_timeout(input, args[3], (args[1] & FUTEX_CMD_MASK) == FUTEX_WAIT ? NO_CLOCK : clock, 1e9);
    const Mapping *mapping = target_mapping_at(input->target, args[0]);
    const gboolean private = (args[1] & FUTEX_PRIVATE_FLAG) != 0;
    const guint32 value = (guint32)args[2];
    guint32 words[MUTEX_OWNER_WORD + 1];
    ProcStat stat;
    wait->kind = WAIT_FUTEX;
    wait->shared = !private && mapping && mapping_is_shared_memory(mapping);
    if (!private && !wait->shared && value > 2 && value <= FUTEX_TID_MASK &&
        proc_stat(input->pid, (pid_t)value, &stat)) {
        wait->kind = WAIT_THREAD;
        wait->target = (pid_t)value;
    } else if (has_frame(input, "mutex") && !has_frame(input, "cond") &&
               read_memory(input, args[0], words, sizeof words)) {
        wait->target = (pid_t)(words[MUTEX_OWNER_WORD] & FUTEX_TID_MASK);
    }
}

static void set_descriptor(SensorInput *input, int fd)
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
    input->wait.fd = fd;
    g_autofree char *object = input->wait.kind == WAIT_FILE_LOCK ? NULL : sensor_wait_object(input);
    for (guint i = G_N_ELEMENTS(kinds); object && i-- > 0;)
        if (g_str_has_prefix(object, kinds[i].prefix))
            input->wait.kind = kinds[i].kind;
    input->wait.timed |= input->wait.kind == WAIT_SLEEP;
}

static void read_descriptor(SensorInput *input, const guint64 *args)
{
    set_descriptor(input, (int)args[0]);
}

static void read_path(SensorInput *input, const guint64 *args)
{
    input->wait.path_address = args[0];
}

static void read_path_at(SensorInput *input, const guint64 *args)
{
    input->wait.fd = (int)args[0];
    input->wait.path_address = args[1];
}

static void read_child(SensorInput *input, const guint64 *args)
{
    input->wait.target = MAX((pid_t)args[0], 0);
}

static void read_signal_wait(SensorInput *input, const guint64 *args)
{
    if (input->thread->syscall == SYS_rt_sigtimedwait)
        read_timeout(input, args[2], NO_CLOCK, 1e9);
    input->wait.timed |= observation_number(input->parent->observation, FACT_ALARM) != 0;
}

/* Of several descriptors, the first stands for all only if it is a pipe. */
static void set_watched(SensorInput *input, guint64 count, int first_fd)
{
    KernelWait *wait = &input->wait;
    wait->kind = count ? WAIT_POLL : WAIT_SIGNAL;
    if (count)
        set_descriptor(input, first_fd);
    if (count > 1 && wait->kind != WAIT_PIPE) {
        wait->kind = WAIT_POLL;
        wait->fd = -1;
    }
}

static void read_poll(SensorInput *input, const guint64 *args)
{
    struct pollfd first = {.fd = -1};
    read_memory(input, args[0], &first, sizeof first);
    if (input->thread->syscall == SYS_ppoll) {
        read_timeout(input, args[2], NO_CLOCK, 1e9);
        input->wait.remainder_address = args[2];
    } else if ((int)args[2] >= 0) {
        set_timeout(&input->wait, (int)args[2] / 1e3);
    }
    set_watched(input, (guint32)args[1], first.fd);
}

/* The highest descriptor stands for the set. */
static void read_select(SensorInput *input, const guint64 *args)
{
    read_timeout(input, args[4], NO_CLOCK, input->thread->syscall == SYS_pselect6 ? 1e9 : 1e6);
    input->wait.remainder_address = args[4];
    set_watched(input, (int)args[0] > 0 && (args[1] || args[2]), (int)(args[0] - 1));
}

static void read_epoll(SensorInput *input, const guint64 *args)
{
    if ((int)args[3] >= 0)
        set_timeout(&input->wait, (int)args[3] / 1e3);
}

static void read_shared(SensorInput *input, const guint64 *args G_GNUC_UNUSED)
{
    input->wait.shared = TRUE;
}

/* Another tool has interrupted the call; its arguments are still in place. */
static void read_restarted(SensorInput *input, const guint64 *args)
{
    if (has_frame(input, "clock_nanosleep"))
        read_clock_sleep(input, args);
    else if (has_frame(input, "nanosleep"))
        read_sleep(input, args);
    else if (has_frame(input, "poll"))
        read_poll(input, args);
    else
        read_futex(input, args);
}

/* A wait for a signal that has a time-out is a sleep. */
static const struct {
    WaitKind kind;                                         /* unless the arguments tell more */
    void (*read)(SensorInput *input, const guint64 *args); /* may be NULL */
    glong numbers[16];                                     /* only the first may be 0 */
} calls[] = {
    {WAIT_FUTEX, read_futex, {SYS_futex}},
    {WAIT_FUTEX, read_shared, {SYS_semop, SYS_semtimedop, SYS_msgrcv, SYS_mq_timedreceive}},
    {WAIT_SIGNAL, read_clock_sleep, {SYS_clock_nanosleep}},
    {WAIT_SIGNAL, read_sleep, {SYS_nanosleep}},
    {WAIT_SIGNAL, read_restarted, {SYS_restart_syscall}},
    {WAIT_SIGNAL, read_signal_wait, {SYS_rt_sigsuspend, SYS_rt_sigtimedwait}},
    {WAIT_POLL, read_poll, {SYS_ppoll}},
    {WAIT_POLL, read_select, {SYS_pselect6}},
    {WAIT_POLL, read_epoll, {SYS_epoll_pwait}},
    {WAIT_CHILD, read_child, {SYS_wait4}},
    {WAIT_CHILD, NULL, {SYS_waitid, SYS_clone, SYS_clone3}},
    {WAIT_FILE_LOCK, read_descriptor, {SYS_flock, SYS_fcntl}},
    {WAIT_DISK,
     read_descriptor,
     {SYS_read, SYS_write, SYS_readv, SYS_writev, SYS_pread64, SYS_pwrite64, SYS_preadv, SYS_pwritev,
      SYS_ioctl, SYS_getdents64, SYS_ftruncate, SYS_fallocate, SYS_close}},
    {WAIT_DISK, read_descriptor, {SYS_fsync, SYS_fdatasync, SYS_syncfs, SYS_sync_file_range}},
    {WAIT_DISK, NULL, {SYS_sync, SYS_msync}},
    {WAIT_SOCKET,
     read_descriptor,
     {SYS_recvfrom, SYS_recvmsg, SYS_sendto, SYS_sendmsg, SYS_accept, SYS_accept4, SYS_connect}},
    {WAIT_DISK,
     read_path_at,
     {SYS_openat, SYS_newfstatat, SYS_statx, SYS_faccessat, SYS_mkdirat, SYS_unlinkat}},
    {WAIT_DISK, read_path, {SYS_statfs}},
#ifdef SYS_poll /* newer processors lack these */
    {WAIT_POLL, read_poll, {SYS_poll}},
    {WAIT_POLL, read_select, {SYS_select}},
    {WAIT_POLL, read_epoll, {SYS_epoll_wait}},
    {WAIT_SIGNAL, read_signal_wait, {SYS_pause}},
    {WAIT_CHILD, NULL, {SYS_vfork}},
    {WAIT_DISK,
     read_path,
     {SYS_open, SYS_creat, SYS_stat, SYS_lstat, SYS_access, SYS_mkdir, SYS_rename, SYS_unlink}},
#endif
};

static void read_call(SensorInput *input)
{
    for (guint row = 0; row < G_N_ELEMENTS(calls); row++) {
        for (guint i = 0; i == 0 || calls[row].numbers[i]; i++) {
            if (calls[row].numbers[i] != input->thread->syscall)
                continue;
            input->wait.kind = calls[row].kind;
            if (calls[row].read)
                calls[row].read(input, input->thread->args);
        }
    }
    if (input->wait.kind == WAIT_SIGNAL && input->wait.timed)
        input->wait.kind = WAIT_SLEEP;
}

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
static void read_channel(SensorInput *input)
{
    KernelWait *wait = &input->wait;
    const ThreadCapture *thread = input->thread;
    g_autofree char *channel = proc_read(input->pid, thread->tid, "wchan", NULL);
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

void sensor_read_wait(SensorInput *input)
{
    KernelWait *wait = &input->wait;
    *wait = (KernelWait){.fd = -1, .seconds = -1};
    read_call(input);
    const gboolean asleep = input->thread->state == 'S' || input->thread->state == 'D';
    if (asleep && (wait->kind == WAIT_NONE || wait->kind == WAIT_DISK))
        read_channel(input);
    if (input->position.habit == HABIT_GPU)
        *wait = (KernelWait){.kind = WAIT_GPU, .fd = -1, .timed = TRUE, .seconds = -1};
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
    if (wait->seconds >= 0)
        observation_set_number(observation, FACT_WAIT_TIME, (gint64)(wait->seconds * G_USEC_PER_SEC));
}
