/* Stops threads for a moment, through ptrace.
 *
 * A thread of its own does the tracing, since only its exit releases a tracee that never stops, as in D
 * state. Seizing sends no signal, and waiting with WNOWAIT leaves a caught one in place, so the kernel puts
 * everything back by itself if the agent is killed. */
#include "backend/agent/capture/capture_sample.h"

#include "backend/system/proc.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#define TRACER_NAME "ranktop-hold"

enum {
    WAKE_INTERVAL = 1000, /* microseconds */
    SPIN_TIME = 200,
    VECTOR_STATE_SIZE = 1024,
};

typedef struct {
    GPtrArray *samples;
    GHashTable *seized; /* tid -> Sample */
    gint64 deadline;
    GMutex lock;
    GCond changed;
    gboolean finished;
} Hold;

static void seize(Hold *hold, Sample *sample)
{
    if (!sample_may_interrupt(sample)) {
        sample->result = SAMPLE_AGAIN;
    } else if (ptrace(PTRACE_SEIZE, sample->tid, NULL, NULL) != 0) {
        sample->error = errno;
        sample->result = errno == ESRCH ? SAMPLE_GONE : SAMPLE_REFUSED;
    } else {
        ptrace(PTRACE_INTERRUPT, sample->tid, NULL, NULL);
        g_hash_table_insert(hold->seized, GINT_TO_POINTER(sample->tid), sample);
    }
}

static gsize read_registers(pid_t tid, long kind, void *buffer, gsize size)
{
    struct iovec set = {buffer, size};
    return ptrace(PTRACE_GETREGSET, tid, kind, &set) == 0 ? set.iov_len : 0;
}

static void copy_moment(Moment *moment, const struct user_regs_struct *general, const void *vectors)
{
    struct iovec remote[MOMENT_PAGE_LIMIT];
    const guint count = moment->pages->len;
    for (guint i = 0; i < count; i++)
        remote[i] =
            (struct iovec){GSIZE_TO_POINTER(g_array_index(moment->pages, guint64, i)), MOMENT_PAGE_SIZE};
    const struct iovec local = {moment->bytes, (gsize)count * MOMENT_PAGE_SIZE};
    const ssize_t size = process_vm_readv(moment->tid, &local, 1, remote, count, 0);
    moment->copied = (guint)(MAX(size, 0) / MOMENT_PAGE_SIZE);
    moment->flags = processor_flags(general);
    memcpy(moment->vectors, vectors, sizeof moment->vectors);
}

/* Returns whether the thread was released; one that was killed meanwhile has its exit still to report. */
static gboolean copy_and_release(Sample *sample, int status)
{
    struct user_regs_struct general;
    guint64 vectors[VECTOR_STATE_SIZE / sizeof(guint64)];
    gsize vector_size = 0;
    const gsize size = read_registers(sample->tid, NT_PRSTATUS, &general, sizeof general);
    const gboolean held = registers_from_kernel(&sample->registers, &general, size);
    if (held) {
        sample->way = TAKEN_HELD;
        sample->syscall = processor_resume_call(sample->tid, &general, sample->args);
        vector_size = read_registers(sample->tid, NT_PRFPREG, vectors, sizeof vectors);
        sample_copy_stack(sample);
        if (sample->moment)
            copy_moment(sample->moment, &general, vectors);
        if (sample->memory)
            sample->memory->vectors = g_bytes_new(vectors, vector_size);
    }
    const long caught_signal = status >> 8 == PTRACE_EVENT_STOP ? 0 : status;
    const gboolean released = ptrace(PTRACE_DETACH, sample->tid, NULL, caught_signal) == 0;
    sample->vector_hash = vector_size ? memory_hash(vectors, vector_size) : 0;
    sample->result = held ? SAMPLE_TAKEN : SAMPLE_REFUSED;
    sample->error = ENOEXEC;
    return released;
}

/* Deals with one thread that has stopped or ended, if there is one. */
static gboolean serve(Hold *hold, int options)
{
    siginfo_t event = {0};
    if (waitid(P_ALL, 0, &event, WSTOPPED | WEXITED | WNOWAIT | __WALL | __WNOTHREAD | options) != 0)
        return errno == EINTR;
    const pid_t tid = event.si_pid;
    Sample *sample = g_hash_table_lookup(hold->seized, GINT_TO_POINTER(tid));
    if (!sample)
        return FALSE;
    if (event.si_code != CLD_TRAPPED && event.si_code != CLD_STOPPED) {
        /* Its parent hears of its end only after its tracer has. */
        waitid(P_PID, (id_t)tid, &event, WEXITED | WNOHANG | __WALL | __WNOTHREAD);
        sample->result = SAMPLE_GONE;
    } else if (!copy_and_release(sample, event.si_status)) {
        return TRUE;
    }
    return g_hash_table_remove(hold->seized, GINT_TO_POINTER(tid));
}

static void serve_all(Hold *hold, int options)
{
    /* Past the deadline nothing is waited for, but what has stopped is still released with care. */
    while (g_hash_table_size(hold->seized) > 0 &&
           serve(hold, g_get_monotonic_time() < hold->deadline ? options : WNOHANG))
        continue;
}

static void on_wake(int number G_GNUC_UNUSED)
{
}

void tracer_prepare_thread(const char *name)
{
    prctl(PR_SET_NAME, name);
    sigaction(TRACER_WAKE_SIGNAL, &(struct sigaction){.sa_handler = on_wake}, NULL);
    sigset_t others;
    sigfillset(&others);
    sigdelset(&others, TRACER_WAKE_SIGNAL);
    pthread_sigmask(SIG_SETMASK, &others, NULL);
}

static void *trace(void *data)
{
    Hold *hold = data;
    tracer_prepare_thread(TRACER_NAME);
    for (guint i = 0; i < hold->samples->len && g_get_monotonic_time() < hold->deadline; i++) {
        seize(hold, hold->samples->pdata[i]);
        serve_all(hold, WNOHANG);
    }
    /* Going to sleep and waking would double the hold of a thread that stops at once. */
    for (const gint64 end = g_get_monotonic_time() + SPIN_TIME;
         g_hash_table_size(hold->seized) > 0 && g_get_monotonic_time() < end;)
        serve(hold, WNOHANG);
    serve_all(hold, 0);

    g_mutex_lock(&hold->lock);
    hold->finished = TRUE;
    g_cond_signal(&hold->changed);
    g_mutex_unlock(&hold->lock);
    return NULL;
}

static void await(Hold *hold, pthread_t tracer)
{
    g_mutex_lock(&hold->lock);
    while (!hold->finished)
        if (!g_cond_wait_until(&hold->changed, &hold->lock,
                               MAX(hold->deadline, g_get_monotonic_time() + WAKE_INTERVAL)))
            pthread_kill(tracer, TRACER_WAKE_SIGNAL);
    g_mutex_unlock(&hold->lock);
    pthread_join(tracer, NULL);
}

void samples_take_held(GPtrArray *samples, gint64 deadline)
{
    if (samples->len == 0)
        return;
    g_autoptr(GHashTable) seized = g_hash_table_new(NULL, NULL);
    Hold hold = {.samples = samples, .seized = seized, .deadline = deadline};
    g_mutex_init(&hold.lock);
    g_cond_init(&hold.changed);
    pthread_t tracer = 0;
    const int error = pthread_create(&tracer, NULL, trace, &hold);
    if (!error)
        await(&hold, tracer);
    for (guint i = 0; error && i < samples->len; i++) {
        Sample *sample = samples->pdata[i];
        sample->result = SAMPLE_REFUSED;
        sample->error = error;
    }
    g_cond_clear(&hold.changed);
    g_mutex_clear(&hold.lock);
}

gboolean tracer_is_brief(pid_t tracer)
{
    if (tracer == 0)
        return TRUE;
    g_autofree char *name = proc_read(tracer, 0, "comm", NULL);
    /* Under hidepid another user's debugger has no name, but it is there. */
    return name ? strcmp(name, TRACER_NAME "\n") == 0 : kill(tracer, 0) == 0 || errno == ESRCH;
}

gboolean tracer_is_agent(pid_t tracer)
{
    g_autofree char *name = proc_read(tracer, 0, "comm", NULL);
    return g_strcmp0(name, TURN_TRACER_NAME "\n") == 0 || tracer_is_brief(tracer);
}
