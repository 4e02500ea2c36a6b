/* A stop at a system call is no signal, and cuts nothing short. Being released is like one, so the thread is
 * released only after a call, or on its way into a sleep, which resumes. As in capture_hold.c, the tracer is
 * a thread whose exit releases a tracee that does not stop. */
#include "backend/agent/capture/capture_turn.h"

#include "backend/system/proc.h"

#include <arpa/inet.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    LONGEST_SLEEP = 30, /* seconds */
    CALL_LIMIT = 200,
    SYSCALL_STOP = SIGTRAP | 0x80,
    WAKE_NANOSECONDS = 10 * 1000 * 1000,
};

/* The tracer's own. */
typedef struct {
    Turn *turn;
    Sample sample;
    time_t seconds;        /* after which it gives up */
    guint entered;         /* calls, counting the one that it was found in */
    gboolean began_asleep; /* else a part of the turn had passed */
    gboolean in_call;
    SystemCall entry; /* of the call under way */
} Tracer;

/* Calls that name a file, and which argument does. One after the first follows a folder's descriptor. */
static const struct {
    guint64 number;
    guint argument;
} path_calls[] = {
    {SYS_openat, 1},    {SYS_newfstatat, 1}, {SYS_statx, 1},
    {SYS_faccessat, 1}, {SYS_faccessat2, 1}, {SYS_mkdirat, 1},
#ifdef SYS_open /* newer processors lack these */
    {SYS_open, 0},      {SYS_stat, 0},       {SYS_lstat, 0},
    {SYS_access, 0},    {SYS_mkdir, 0},      {SYS_link, 0},
#endif
};

static void read_argument(const Tracer *tracer, guint argument, void *buffer, gsize size)
{
    /* In two parts, since the second page may not be there. */
    const guint64 address = tracer->entry.arguments[argument];
    const gsize first = MIN(size, 4096 - address % 4096);
    const struct iovec remote[] = {{GSIZE_TO_POINTER(address), first},
                                   {GSIZE_TO_POINTER(address + first), size - first}};
    process_vm_readv(tracer->sample.tid, &(struct iovec){buffer, size}, 1, remote, 2, 0);
}

/* Libraries look at these by themselves. Some sites keep users' files elsewhere under /usr. */
static gboolean is_system_path(const char *path)
{
    static const char *const folders[] = {"/etc/",   "/proc/",    "/sys/",       "/lib/",
                                          "/lib64/", "/usr/lib/", "/usr/lib64/", "/usr/share/"};
    for (guint i = 0; i < G_N_ELEMENTS(folders); i++)
        if (g_str_has_prefix(path, folders[i]))
            return TRUE;
    return g_str_equal(path, "/dev/null");
}

static void note_path(Tracer *tracer, guint argument, int error)
{
    char name[PATH_MAX / 4 + 1] = "";
    read_argument(tracer, argument, name, sizeof name - 1);
    const int folder = argument ? (int)tracer->entry.arguments[0] : AT_FDCWD;
    g_autofree char *base = name[0] == '/' ? g_strdup("/") : proc_descriptor(tracer->sample.pid, folder);
    if (!name[0] || !base || (tracer->turn->error && !error))
        return;
    g_autofree char *path = g_canonicalize_filename(name, base[0] == '/' ? base : "/");
    if (is_system_path(path))
        return;
    g_strlcpy(tracer->turn->path, path, sizeof tracer->turn->path);
    tracer->turn->error = error;
}

static void note_address(Tracer *tracer)
{
    union {
        struct sockaddr_in four;
        struct sockaddr_in6 six;
    } address = {0};
    char host[INET6_ADDRSTRLEN];
    read_argument(tracer, 1, &address, sizeof address);
    const gboolean six = address.six.sin6_family == AF_INET6;
    if (inet_ntop(address.four.sin_family, six ? (void *)&address.six.sin6_addr : &address.four.sin_addr,
                  host, sizeof host))
        g_snprintf(tracer->turn->address, sizeof tracer->turn->address, six ? "[%s]:%u" : "%s:%u", host,
                   g_ntohs(address.four.sin_port));
}

static gboolean is_sleep(const SystemCall *call)
{
    const guint64 number = call->number;
#ifdef SYS_select
    if ((number == SYS_select && !call->arguments[0]) || (number == SYS_poll && !call->arguments[1]))
        return TRUE;
#endif
    return number == SYS_nanosleep || number == SYS_clock_nanosleep ||
           (number == SYS_pselect6 && !call->arguments[0]) || (number == SYS_ppoll && !call->arguments[1]);
}

static gboolean read_registers(pid_t tid, struct user_regs_struct *registers)
{
    struct iovec set = {registers, sizeof *registers};
    return ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &set) == 0 && set.iov_len == sizeof *registers;
}

/* Stops into and out of a call take turns. Before Linux 5.3, nothing else tells them apart. */
static TurnState note_stop(Tracer *tracer, gboolean at_call, gint64 deadline)
{
    struct user_regs_struct registers;
    if (!read_registers(tracer->sample.tid, &registers))
        return TURN_REFUSED;
    const SystemCall call = processor_read_call(&registers);
    const gboolean returned = at_call && tracer->in_call;
    tracer->in_call = at_call && !returned;
    if (tracer->in_call) {
        tracer->entry = call;
        if (tracer->entered++)
            return is_sleep(&call) ? TURN_DONE : TURN_RUNNING;
        tracer->began_asleep = is_sleep(&call) || call.number == SYS_restart_syscall;
        return TURN_RUNNING;
    }
    if (returned && !tracer->began_asleep)
        return TURN_MISSED;
    for (guint i = 0; returned && i < G_N_ELEMENTS(path_calls); i++)
        if (tracer->entry.number == path_calls[i].number)
            note_path(tracer, path_calls[i].argument, call.result < 0 ? (int)-call.result : 0);
    if (returned && tracer->entry.number == SYS_connect)
        note_address(tracer);
    return tracer->entered < CALL_LIMIT && g_get_monotonic_time() < deadline ? TURN_RUNNING : TURN_REFUSED;
}

static void resume_interrupted_call(pid_t tid)
{
    struct user_regs_struct registers;
    guint64 arguments[SYSCALL_ARGUMENT_COUNT];
    if (read_registers(tid, &registers))
        processor_resume_call(tid, &registers, arguments);
}

static TurnState follow(Tracer *tracer, gint64 deadline)
{
    Sample *sample = &tracer->sample;
    const pid_t tid = sample->tid;
    if (ptrace(PTRACE_SEIZE, tid, NULL, PTRACE_O_TRACESYSGOOD) != 0)
        return sample_read_status(sample) && sample->tracer && tracer_is_agent(sample->tracer) ? TURN_MISSED
                                                                                               : TURN_REFUSED;
    /* Asked at the last moment, since this thread took a while to start. */
    if (!sample_read_status(sample) || !sample_may_interrupt(sample))
        return TURN_MISSED;
    ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
    for (gboolean first = TRUE;; first = FALSE) {
        siginfo_t event = {0};
        const int late = g_get_monotonic_time() < deadline ? 0 : WNOHANG;
        if (waitid(P_PID, (id_t)tid, &event, WSTOPPED | WEXITED | WNOWAIT | __WALL | __WNOTHREAD | late) !=
                0 &&
            errno == EINTR)
            continue;
        if (event.si_code != CLD_TRAPPED && event.si_code != CLD_STOPPED)
            return TURN_REFUSED;
        const gboolean interrupted = event.si_status >> 8 == PTRACE_EVENT_STOP;
        const gboolean ours = event.si_status == SYSCALL_STOP ||
                              (first && event.si_status == (SIGTRAP | PTRACE_EVENT_STOP << 8));
        if (event.si_status != SYSCALL_STOP)
            resume_interrupted_call(tid);
        const TurnState state = ours ? note_stop(tracer, !interrupted, deadline) : TURN_REFUSED;
        if (state != TURN_RUNNING) {
            ptrace(PTRACE_DETACH, tid, NULL, ours || interrupted ? 0L : (long)event.si_status);
            return state;
        }
        ptrace(PTRACE_SYSCALL, tid, NULL, NULL);
    }
}

static void finish(Tracer *tracer, TurnState state)
{
    g_atomic_int_set(&tracer->turn->state, state);
    g_atomic_rc_box_release(tracer->turn);
    g_free(tracer);
}

static gpointer run_tracer(gpointer data)
{
    Tracer *tracer = data;
    tracer_prepare_thread(TURN_TRACER_NAME);
    const gint64 deadline = g_get_monotonic_time() + tracer->seconds * G_USEC_PER_SEC;
    struct sigevent wake = {
        .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TRACER_WAKE_SIGNAL, ._sigev_un._tid = gettid()};
    timer_t timer = NULL;
    TurnState state = TURN_REFUSED;
    if (timer_create(CLOCK_MONOTONIC, &wake, &timer) == 0) {
        timer_settime(timer, 0, &(struct itimerspec){{0, WAKE_NANOSECONDS}, {tracer->seconds, 0}}, NULL);
        state = follow(tracer, deadline);
        timer_delete(timer);
    }
    finish(tracer, state);
    return NULL;
}

/* TURN_RUNNING if it may be followed now. */
static TurnState first_state(Tracee *tracee, pid_t pid, const ThreadCapture *thread, double seconds)
{
    const StopRisk risk = thread->spared ? RISK_HIGH : tracee_risk_of_stop(tracee, thread->tid);
    if (risk == RISK_HIGH)
        return TURN_WITHHELD;
    if (seconds > LONGEST_SLEEP || !syscall_is_resumable(thread->syscall))
        return TURN_REFUSED;
    const Sample sample = {pid, thread->tid, tracee_target(tracee)};
    return risk == RISK_LOW && sample_may_interrupt(&sample) ? TURN_RUNNING : TURN_MISSED;
}

Turn *turn_follow(Tracee *tracee, pid_t pid, const ThreadCapture *thread, double seconds)
{
    Turn *turn = g_atomic_rc_box_new0(Turn);
    turn->state = first_state(tracee, pid, thread, seconds);
    if (turn->state != TURN_RUNNING)
        return turn;
    Tracer *tracer = g_new(Tracer, 1);
    *tracer =
        (Tracer){g_atomic_rc_box_acquire(turn), {pid, thread->tid, .only_asleep = TRUE}, (time_t)seconds + 2};
    g_autoptr(GThread) started = g_thread_try_new(TURN_TRACER_NAME, run_tracer, tracer, NULL);
    if (!started)
        finish(tracer, TURN_REFUSED);
    return turn;
}
