/* A stop at a system call is no signal, and cuts nothing short. Being released is like one, so the thread is
 * released only after a call, or on its way into a sleep, which resumes. As in capture_hold.c, the tracer is
 * a thread whose exit releases a tracee that does not stop. */
#include "backend/agent/capture/capture_turn.h"

#include "backend/agent/capture/capture_sample.h"
#include "backend/system/proc.h"

#include <arpa/inet.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/prctl.h>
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

struct TurnTrace {
    pid_t pid;
    pid_t tid;
    double seconds;
    glong sleep; /* the system call that it was found in */
    gint state;  /* TurnState, atomic */
    TurnCalls calls;

    /* The tracer's own. */
    guint entered;                      /* calls, counting the sleep that it was found in */
    struct __ptrace_syscall_info entry; /* of the call under way */
};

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

static gssize read_memory(const TurnTrace *trace, guint64 address, void *buffer, gsize size)
{
    /* In two parts, since the second page may not be there. */
    const gsize first = MIN(size, 4096 - address % 4096);
    const struct iovec remote[] = {{GSIZE_TO_POINTER(address), first},
                                   {GSIZE_TO_POINTER(address + first), size - first}};
    return process_vm_readv(trace->tid, &(struct iovec){buffer, size}, 1, remote, 2, 0);
}

static void note_path(TurnTrace *trace, guint argument, int error)
{
    static const char *const system_folders[] = {"/etc/", "/proc/", "/sys/", "/usr/", "/lib", "/dev/null"};
    char name[PATH_MAX / 4 + 1] = "";
    read_memory(trace, trace->entry.entry.args[argument], name, sizeof name - 1);
    const int folder = argument ? (int)trace->entry.entry.args[0] : AT_FDCWD;
    g_autofree char *entry = folder == AT_FDCWD ? g_strdup("cwd") : g_strdup_printf("fd/%d", folder);
    g_autofree char *base = name[0] == '/' ? g_strdup("/") : proc_link(trace->pid, entry);
    if (!name[0] || !base || (trace->calls.error && !error))
        return;
    g_autofree char *path = g_canonicalize_filename(name, base[0] == '/' ? base : "/");
    for (guint i = 0; i < G_N_ELEMENTS(system_folders); i++)
        if (g_str_has_prefix(path, system_folders[i]))
            return;
    g_free(trace->calls.path);
    trace->calls.path = g_steal_pointer(&path);
    trace->calls.error = error;
}

static void note_address(TurnTrace *trace)
{
    union {
        struct sockaddr_in four;
        struct sockaddr_in6 six;
    } address = {0};
    char host[INET6_ADDRSTRLEN];
    read_memory(trace, trace->entry.entry.args[1], &address, sizeof address);
    const gboolean six = address.six.sin6_family == AF_INET6;
    if (!inet_ntop(address.four.sin_family, six ? (void *)&address.six.sin6_addr : &address.four.sin_addr,
                   host, sizeof host))
        return;
    g_free(trace->calls.address);
    trace->calls.address = g_strdup_printf(six ? "[%s]:%u" : "%s:%u", host, g_ntohs(address.four.sin_port));
}

static gboolean is_sleep(const struct __ptrace_syscall_info *call)
{
    const guint64 number = call->entry.nr;
#ifdef SYS_select
    if ((number == SYS_select && !call->entry.args[0]) || (number == SYS_poll && !call->entry.args[1]))
        return TRUE;
#endif
    return number == SYS_nanosleep || number == SYS_clock_nanosleep ||
           (number == SYS_pselect6 && !call->entry.args[0]) || (number == SYS_ppoll && !call->entry.args[1]);
}

/* Returns whether to go on. */
static gboolean note_stop(TurnTrace *trace, gint64 deadline)
{
    struct __ptrace_syscall_info info = {0};
    if (ptrace(PTRACE_GET_SYSCALL_INFO, trace->tid, sizeof info, &info) <= 0)
        return FALSE;
    if (info.op == PTRACE_SYSCALL_INFO_ENTRY) {
        trace->entry = info;
        return trace->entered++ == 0 || !is_sleep(&info);
    }
    const gboolean returned = info.op == PTRACE_SYSCALL_INFO_EXIT && trace->entered;
    for (guint i = 0; returned && i < G_N_ELEMENTS(path_calls); i++)
        if (trace->entry.entry.nr == path_calls[i].number)
            note_path(trace, path_calls[i].argument, info.exit.is_error ? (int)-info.exit.rval : 0);
    if (returned && trace->entry.entry.nr == SYS_connect)
        note_address(trace);
    return trace->entered < CALL_LIMIT && g_get_monotonic_time() < deadline;
}

static void resume_interrupted_call(pid_t tid)
{
    struct user_regs_struct registers;
    guint64 arguments[SYSCALL_ARGUMENT_COUNT];
    if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &(struct iovec){&registers, sizeof registers}) == 0)
        processor_resume_call(tid, &registers, arguments);
}

static gboolean is_still_asleep(const TurnTrace *trace)
{
    g_autofree char *call = proc_read(trace->pid, trace->tid, "syscall", NULL);
    return call && g_ascii_isdigit(*call) && g_ascii_strtoll(call, NULL, 10) == trace->sleep;
}

static TurnState follow(TurnTrace *trace, gint64 deadline)
{
    Sample sample = {.pid = trace->pid, .tid = trace->tid};
    if (ptrace(PTRACE_SEIZE, trace->tid, NULL, PTRACE_O_TRACESYSGOOD) != 0) {
        const gboolean other_agent =
            sample_read_status(&sample) && sample.tracer && tracer_is_agent(sample.tracer);
        return other_agent ? TURN_MISSED : TURN_DONE;
    }
    /* Asked at the last moment, since this thread took a while to start. */
    if (!is_still_asleep(trace))
        return TURN_MISSED;
    ptrace(PTRACE_INTERRUPT, trace->tid, NULL, NULL);
    for (gboolean first = TRUE;; first = FALSE) {
        siginfo_t event = {0};
        const int late = g_get_monotonic_time() < deadline ? 0 : WNOHANG;
        if (waitid(P_PID, (id_t)trace->tid, &event,
                   WSTOPPED | WEXITED | WNOWAIT | __WALL | __WNOTHREAD | late) != 0 &&
            errno == EINTR)
            continue;
        if (event.si_code != CLD_TRAPPED && event.si_code != CLD_STOPPED)
            return TURN_DONE;
        const gboolean interrupted = event.si_status >> 8 == PTRACE_EVENT_STOP;
        const gboolean ours = event.si_status == SYSCALL_STOP ||
                              (first && event.si_status == (SIGTRAP | PTRACE_EVENT_STOP << 8));
        if (event.si_status != SYSCALL_STOP)
            resume_interrupted_call(trace->tid);
        if (!ours || !note_stop(trace, deadline)) {
            ptrace(PTRACE_DETACH, trace->tid, NULL, ours || interrupted ? 0L : (long)event.si_status);
            return TURN_DONE;
        }
        ptrace(PTRACE_SYSCALL, trace->tid, NULL, NULL);
    }
}

static gpointer run_tracer(gpointer data)
{
    TurnTrace *trace = data;
    tracer_prepare_thread(TURN_TRACER_NAME);
    const time_t seconds = (time_t)trace->seconds + 2;
    const gint64 deadline = g_get_monotonic_time() + seconds * G_USEC_PER_SEC;
    struct sigevent wake = {
        .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TRACER_WAKE_SIGNAL, ._sigev_un._tid = gettid()};
    timer_t timer = NULL;
    TurnState state = TURN_DONE;
    if (timer_create(CLOCK_MONOTONIC, &wake, &timer) == 0) {
        timer_settime(timer, 0, &(struct itimerspec){{0, WAKE_NANOSECONDS}, {seconds, 0}}, NULL);
        state = follow(trace, deadline);
        timer_delete(timer);
    }
    g_atomic_int_set(&trace->state, state);
    turn_trace_unref(trace);
    return NULL;
}

TurnTrace *turn_trace_start(pid_t pid, pid_t tid, const Target *target, double seconds)
{
    Sample sample = {.pid = pid, .tid = tid, .target = target};
    g_autofree char *call = proc_read(pid, tid, "syscall", NULL);
    if (seconds > LONGEST_SLEEP || !sample_read_status(&sample) || !sample_may_interrupt(&sample))
        return NULL;
    TurnTrace *trace = g_atomic_rc_box_new0(TurnTrace);
    *trace = (TurnTrace){pid, tid, seconds, call ? g_ascii_strtoll(call, NULL, 10) : -1};
    g_autoptr(GThread) tracer =
        g_thread_try_new(TURN_TRACER_NAME, run_tracer, g_atomic_rc_box_acquire(trace), NULL);
    if (!tracer) {
        trace->state = TURN_DONE;
        turn_trace_unref(trace);
    }
    return trace;
}

static void trace_clear(gpointer data)
{
    g_free(((TurnTrace *)data)->calls.path);
    g_free(((TurnTrace *)data)->calls.address);
}

void turn_trace_unref(TurnTrace *trace)
{
    g_atomic_rc_box_release_full(trace, trace_clear);
}

TurnState turn_trace_state(const TurnTrace *trace)
{
    return g_atomic_int_get(&trace->state);
}

const TurnCalls *turn_trace_calls(const TurnTrace *trace)
{
    return &trace->calls;
}
