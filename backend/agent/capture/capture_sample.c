#include "backend/agent/capture/capture_sample.h"

#include "backend/system/proc.h"

#include <errno.h>
#include <sys/syscall.h>
#include <sys/uio.h>

enum {
    COPY_LIMIT = 256 * 1024, /* the outer frames of a deeper stack change slowly, and are read in place */
};

/* The kernel resumes these with what is left of their timeouts, and they have no partial result. */
static const glong resumable_calls[] = {
    SYS_nanosleep, SYS_clock_nanosleep, SYS_restart_syscall, SYS_futex, SYS_ppoll,
    SYS_pselect6,  SYS_wait4,           SYS_waitid,          SYS_flock, SYS_rt_sigsuspend,
#ifdef SYS_poll
    SYS_poll,      SYS_select,          SYS_pause,
#endif
};

/* /proc/PID/task/TID/syscall of a thread that is off the processor. */
typedef struct {
    glong number; /* -1 outside a call */
    guint64 args[SYSCALL_ARGUMENT_COUNT];
    guint64 sp;
    guint64 pc;
} Blocked;

static const char *field(const char *status, const char *label)
{
    const char *found = strstr(status, label);
    return found ? found + strlen(label) : "";
}

static guint64 number_field(const char *status, const char *label)
{
    return g_ascii_strtoull(field(status, label), NULL, 10);
}

gboolean sample_read_status(Sample *sample)
{
    g_autofree char *status = proc_read(sample->pid, sample->tid, "status", NULL);
    if (status) {
        const char *name = field(status, "Name:\t");
        g_strlcpy(sample->name, name, MIN(sizeof sample->name, strcspn(name, "\n") + 1));
        sample->state = *field(status, "\nState:\t");
        sample->tracer = (pid_t)number_field(status, "\nTracerPid:");
        sample->code_size = number_field(status, "\nVmLib:");
    }
    const gboolean alive = status && sample->state != 'Z' && sample->state != 'X';
    sample->result = alive ? sample->result : SAMPLE_GONE;
    return alive;
}

/* For a kernel that keeps no scheduler statistics. It counts a turn only when that ends. */
static guint64 count_ended_turns(const Sample *sample)
{
    g_autofree char *status = proc_read(sample->pid, sample->tid, "status", NULL);
    if (!status || *field(status, "\nState:\t") == 'R')
        return 0;
    return number_field(status, "\nvoluntary_ctxt_switches:") +
           number_field(status, "\nnonvoluntary_ctxt_switches:");
}

guint64 sample_count_turns(const Sample *sample)
{
    const guint64 turns = (guint64)proc_schedule(sample->pid, sample->tid).turns;
    return turns ? turns : count_ended_turns(sample);
}

static SampleResult read_blocked(const Sample *sample, Blocked *blocked)
{
    g_autofree char *text = proc_read(sample->pid, sample->tid, "syscall", NULL);
    if (!text)
        return errno == ESRCH || errno == ENOENT ? SAMPLE_GONE : SAMPLE_REFUSED;
    if (g_str_has_prefix(text, "running"))
        return SAMPLE_RUNNING;
    char *rest = text;
    *blocked = (Blocked){.number = g_ascii_strtoll(rest, &rest, 10)};
    for (guint i = 0; blocked->number >= 0 && i < SYSCALL_ARGUMENT_COUNT; i++)
        blocked->args[i] = g_ascii_strtoull(rest, &rest, 16);
    blocked->sp = g_ascii_strtoull(rest, &rest, 16);
    blocked->pc = g_ascii_strtoull(rest, &rest, 16);
    return blocked->sp ? SAMPLE_TAKEN : SAMPLE_GONE;
}

static void copy_memory(Sample *sample, GHashTable *pages, guint64 stack_address, GBytes *stack)
{
    memory_copy_free(sample->memory);
    sample->memory = memory_copy_new(sample->target, pages, stack_address, stack);
}

void sample_copy_stack(Sample *sample)
{
    const guint64 sp = sample->registers.values[REGISTER_SP];
    const Mapping *stack = target_mapping_at(sample->target, sp);
    sample->copy_address = sp - RED_ZONE_SIZE;
    const gsize size = stack ? MIN(stack->end - sample->copy_address, COPY_LIMIT) : COPY_LIMIT;
    const struct iovec local = {g_malloc(size), size};
    const struct iovec remote = {GSIZE_TO_POINTER(sample->copy_address), size};
    const ssize_t count = process_vm_readv(sample->tid, &local, 1, &remote, 1, 0);
    g_bytes_unref(sample->copy);
    sample->copy = g_bytes_new_take(local.iov_base, (gsize)MAX(count, 0));
    python_thread_unref(sample->python_frames);
    sample->python_frames = python_read_thread(sample->python, sample->tid, sample->tid == sample->pid, sp);
    if (sample->wants_memory)
        copy_memory(sample, sample->pages, sample->copy_address, sample->copy);
}

void sample_overlay_stack(Sample *sample, const void *bytes, gsize size)
{
    if (sample->wants_memory) {
        g_autoptr(GBytes) sampled = g_bytes_new(bytes, size);
        copy_memory(sample, NULL, sample->registers.values[REGISTER_SP], sampled);
    }
    GByteArray *copy = g_bytes_unref_to_array(sample->copy);
    const guint copied = copy->len;
    g_byte_array_set_size(copy, MAX(copied, RED_ZONE_SIZE + (guint)size + 1));
    memset(copy->data + copied, 0, copy->len - copied);
    memcpy(copy->data + RED_ZONE_SIZE, bytes, size);
    g_byte_array_set_size(copy, MAX(copied, RED_ZONE_SIZE + (guint)size));
    sample->copy = g_byte_array_free_to_bytes(copy);
}

void sample_take_asleep(Sample *sample)
{
    Blocked blocked;
    sample->result = read_blocked(sample, &blocked);
    sample->error = errno;
    if (sample->result != SAMPLE_TAKEN)
        return;
    sample->way = TAKEN_ASLEEP;
    sample->syscall = blocked.number;
    memcpy(sample->args, blocked.args, sizeof sample->args);
    sample->registers = (Registers){0};
    if (blocked.number >= 0)
        registers_set_arguments(&sample->registers, blocked.args);
    registers_set(&sample->registers, REGISTER_SP, blocked.sp);
    registers_set(&sample->registers, REGISTER_PC, blocked.pc);
    sample_copy_stack(sample);
    if (!sample->turns || sample_count_turns(sample) != sample->turns)
        sample->result = SAMPLE_AGAIN;
}

/* An interrupted sleep writes what is left of it to an address, and fails if that is a bad one. */
static gboolean has_bad_remainder(const Sample *sample, const Blocked *blocked)
{
    const guint64 address = blocked->number == SYS_nanosleep         ? blocked->args[1]
                            : blocked->number == SYS_clock_nanosleep ? blocked->args[3]
                                                                     : 0;
    const Mapping *mapping = target_mapping_at(sample->target, address);
    return address && !(mapping ? mapping->writable : address - blocked->sp < COPY_LIMIT);
}

gboolean syscall_is_resumable(glong number)
{
    for (gsize i = 0; i < G_N_ELEMENTS(resumable_calls); i++)
        if (number == resumable_calls[i])
            return TRUE;
    return number < 0;
}

gboolean sample_may_interrupt(const Sample *sample)
{
    Blocked blocked;
    const SampleResult result = read_blocked(sample, &blocked);
    if (result != SAMPLE_TAKEN)
        return result == SAMPLE_RUNNING && !sample->only_asleep;
    return sample->state != 'D' && syscall_is_resumable(blocked.number) &&
           !(sample->target && has_bad_remainder(sample, &blocked));
}
