/* All that a rank controls: its registers, its stack, its memory and the arguments of its system call.
 * Staff run the agent as root, so none of it may lead the agent's arithmetic astray. */
#include "backend/agent/sensors/sensor.h"
#include "backend/inspect/unwind/instruction.h"
#include "backend/inspect/unwind/processor.h"
#include "tests/unit/sketch.h"

#include <sys/syscall.h>
#include <sys/user.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const guint8 *data, gsize size);

enum {
    LOOKS = 3,
    STACK_AT = 0x7f0000,
};

typedef struct {
    Target target;
    const guint8 *data;
    gsize size;
    gsize next;
} Input;

static guint8 next_byte(Input *input)
{
    return input->data[input->next++ % input->size];
}

/* Mostly numbers near the edges, and near the stack. */
static guint64 next_word(Input *input)
{
    static const guint64 bases[] = {0,          0,          STACK_AT,   STACK_AT, STACK_AT + 256,
                                    G_MAXINT64, G_MAXINT32, G_MAXUINT32};
    const guint64 base = bases[next_byte(input) % G_N_ELEMENTS(bases)];
    return base + (guint64)(gint8)next_byte(input);
}

static gboolean read_memory(Target *target, guint64 address, void *buffer, gsize length)
{
    const Input *input = (Input *)target;
    for (gsize i = 0; i < length; i++)
        ((guint8 *)buffer)[i] = input->data[(address + i) % input->size];
    return address % 7 != 0;
}

static Trace *next_trace(Input *input)
{
    static const char *const stacks[] = {
        "_start main:1 work:2 nanosleep", "_start main:1 work:2",   "work:2 poll",
        "_start main:1 MPI_Recv poll",    "_start main:1 MPI_Test", "_start main:1 pthread_mutex_lock",
        "_start main:1 sched_yield"};
    Stack *shape = sketch_stack(stacks[next_byte(input) % G_N_ELEMENTS(stacks)]);
    g_autofree Frame *frames = g_memdup2(shape->frames, shape->depth * sizeof *frames);
    g_autofree FrameSite *sites = g_new0(FrameSite, shape->depth);
    for (guint i = 0; i < shape->depth; i++) {
        sites[i] = (FrameSite){next_word(input), next_word(input), {next_word(input)}, SAVED_REGISTERS_ALL};
        frames[i].flags |= next_byte(input) % 8 ? 0 : FRAME_SIGNAL;
    }
    Trace *trace = g_new0(Trace, 1);
    trace_set_frames(trace, frames, sites, shape->depth, next_byte(input) & 1);
    stack_unref(shape);
    for (guint i = 0; i < REGISTER_COUNT; i++)
        registers_set(&trace->registers, i, next_word(input));
    trace->vector_hash = next_byte(input) & 1;
    trace->copy_address = next_word(input);
    trace->copy = g_bytes_new(input->data, input->size);
    return trace;
}

static void resume_call(Input *input)
{
    guint64 words[sizeof(struct user_regs_struct) / sizeof(guint64)];
    guint64 arguments[SYSCALL_ARGUMENT_COUNT];
    for (guint i = 0; i < G_N_ELEMENTS(words); i++)
        words[i] = next_word(input);
    processor_resume_call(0, words, arguments); /* no thread has that id */
}

static void look(Input *input, GHashTable *kept)
{
    static const glong calls[] = {
        -1,       SYS_nanosleep, SYS_clock_nanosleep, SYS_futex, SYS_ppoll,       SYS_pselect6,
        SYS_read, SYS_openat,    SYS_restart_syscall, SYS_wait4, SYS_epoll_pwait, SYS_rt_sigtimedwait};
    g_autoptr(Trace) trace = next_trace(input);
    ThreadCapture thread = {
        .state = 'S', .syscall = calls[next_byte(input) % G_N_ELEMENTS(calls)], .trace = trace};
    for (guint i = 0; i < SYSCALL_ARGUMENT_COUNT; i++)
        thread.args[i] = next_word(input);
    Target *target = &input->target;
    g_autoptr(Observation) process = observation_new();
    g_autoptr(Observation) seen = observation_new();
    SensorInput sensed = {.kept = kept,
                          .observation = seen,
                          .parent = &(SensorInput){.observation = process},
                          .target = target,
                          .thread = &thread,
                          .position = position_of(trace->stack, thread.syscall >= 0)};
    sensor_read_wait(&sensed);
    static void (*const sensors[])(SensorInput * input) = {
        sense_site, sense_frames, sense_step, sense_context, sense_wait, sense_holder, sense_fatal_signal};
    for (guint i = 0; i < G_N_ELEMENTS(sensors); i++)
        sensors[i](&sensed);
    processor_find_frame_pointer(target, next_word(input), next_word(input));
    guint8 code[INSTRUCTION_BYTES];
    read_memory(target, input->next, code, sizeof code);
    instruction_decode(code, next_word(input));
}

int LLVMFuzzerTestOneInput(const guint8 *data, gsize size)
{
    if (size == 0)
        return 0;
    g_autoptr(GArray) mappings = mappings_new();
    g_array_append_vals(mappings,
                        &(Mapping){STACK_AT - 64, STACK_AT + 512, .writable = TRUE, .executable = TRUE}, 1);
    Input input = {{.mappings = mappings, .read = read_memory}, data, size};
    g_autoptr(GHashTable) kept = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    for (guint i = 0; i < LOOKS; i++)
        look(&input, kept);
    resume_call(&input);
    return 0;
}
