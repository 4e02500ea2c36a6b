/* Digests of a thread's own state.
 *
 * For a thread that waits, that is the stack from the anchor frame outwards, with the registers that this
 * frame will get back. Loop counters live there; a library's polling does not. */
#include "backend/agent/sensors/drift.h"
#include "backend/agent/sensors/sensor.h"
#include "backend/inspect/python/python.h"
#include "backend/inspect/unwind/processor.h"

#include <time.h>

enum {
    VISIT_LIMIT = 6,
    COUNTED_BYTES = 16 * 1024, /* of the stack, in which a counter is looked for */
    HASHED_BYTES = 192 * 1024, /* less than a copy holds, so that the depth of a call does not matter */
    FRAME_TOP_BYTES = 256,
};

/* The last look that found the thread at one place. */
typedef struct {
    gint64 site;
    gint64 known;
    GByteArray *words; /* the registers, and the inner part of the stack */
    gint64 cpu;
    gint64 turns;
} Visit;

typedef struct {
    Visit all[VISIT_LIMIT];
    guint count;
} Visits;

void sense_site(SensorInput *input)
{
    const Trace *trace = input->thread->trace;
    /* CPython rewrites a loop's bytecode after some turns, and then makes the same call from another place.
     */
    const gboolean by_lines = input->position.python && input->position.kind == POSITION_BLOCKED;
    guint64 hash = 1;
    for (int i = 0; i <= input->position.anchor; i++) {
        const Frame *frame = &trace->stack->frames[i];
        if (by_lines && !(frame->flags & FRAME_PYTHON) && frame->role == ROLE_INTERPRETER)
            continue;
        hash = hash_mix(hash, frame->flags & FRAME_PYTHON ? frame_hash(frame) : trace->sites[i].pc);
    }
    observation_set_digest(input->observation, FACT_SITE, hash);
}

/* The kernel writes what is left of a time-out back when a look interrupts the wait. */
GByteArray *sensor_live_stack(const SensorInput *input, guint64 from)
{
    const Trace *trace = input->thread->trace;
    gsize size = 0;
    const guint8 *copy = trace->copy ? g_bytes_get_data(trace->copy, &size) : NULL;
    /* Addresses are the rank's own and may be anything, so only offsets are compared. */
    const guint64 end = trace->stack->cut ? size : MIN(size, trace->sites[0].sp - trace->copy_address);
    GByteArray *bytes = g_byte_array_new();
    from = MAX(from, trace->copy_address);
    const guint64 start = from - trace->copy_address;
    if (start < end)
        g_byte_array_append(bytes, copy + start, (guint)MIN(end - start, HASHED_BYTES));
    const guint64 remainder = input->wait.remainder_address - from;
    if (remainder < bytes->len && bytes->len - remainder >= sizeof(struct timespec))
        memset(bytes->data + remainder, 0, sizeof(struct timespec));
    return bytes;
}

/* Below a frame with a large array, the copy ends early. */
static guint64 hash_frames_beyond_copy(const SensorInput *input, guint64 hash)
{
    const Trace *trace = input->thread->trace;
    const guint64 copy_end = MIN(trace->copy_address + (trace->copy ? g_bytes_get_size(trace->copy) : 0),
                                 trace->sites[input->position.anchor].sp + HASHED_BYTES);
    guint8 top[FRAME_TOP_BYTES];
    for (int i = 0; i < input->position.anchor && trace->sites[i].sp > copy_end; i++) {
        const guint64 size = MIN(sizeof top, trace->sites[i].sp - trace->sites[i + 1].sp);
        if (size && input->target->read(input->target, trace->sites[i].sp - size, top, size))
            hash = hash_mix(hash, memory_hash(top, size));
    }
    return hash;
}

/* An interpreter's own stack says nothing about a loop that sleeps: its variables are compared instead. */
static const FrameSite *anchor_site(const SensorInput *input)
{
    const Position *position = &input->position;
    if (position->anchor < 0 || (position->python && position->kind != POSITION_CALL))
        return NULL;
    return &input->thread->trace->sites[position->anchor];
}

void sense_frames(SensorInput *input)
{
    const FrameSite *site = anchor_site(input);
    if (!site)
        return;
    g_autoptr(GByteArray) bytes = sensor_live_stack(input, site->sp);
    guint64 registers = 1;
    for (guint i = 0; i < SAVED_REGISTER_LIMIT; i++)
        registers = hash_mix(registers, site->saved_known & 1U << i ? site->saved[i] : 0);
    observation_set_digest(input->observation, FACT_FRAMES,
                           hash_frames_beyond_copy(input, memory_hash(bytes->data, bytes->len)) | 1);
    observation_set_digest(input->observation, FACT_REGISTERS, registers);
    observation_set_number(input->observation, FACT_REGISTERS_KNOWN, (gint64)site->saved_known);
}

static GByteArray *counted_words(const SensorInput *input)
{
    GByteArray *words = g_byte_array_new();
    const FrameSite *site = anchor_site(input);
    if (!site)
        return words;
    g_autoptr(GByteArray) bytes = sensor_live_stack(input, site->sp);
    const guint counted = MIN(bytes->len, COUNTED_BYTES);
    const guint64 others =
        counted < bytes->len ? memory_hash(bytes->data + counted, bytes->len - counted) : 0;
    g_byte_array_append(words, (const guint8 *)site->saved, sizeof site->saved);
    g_byte_array_append(words, (const guint8 *)&others, sizeof others);
    return g_byte_array_append(words, bytes->data, counted);
}

static void visits_clear(gpointer visits)
{
    for (guint i = 0; i < VISIT_LIMIT; i++)
        g_clear_pointer(&((Visits *)visits)->all[i].words, g_byte_array_unref);
}

void sense_step(SensorInput *input)
{
    Observation *observation = input->observation;
    Visits *visits = sensor_state(input, FACT_STEP, sizeof *visits, visits_clear);
    if (input->position.kind != POSITION_POLL && input->position.kind != POSITION_BLOCKED)
        return;
    const Visit now = {observation_number(observation, FACT_SITE),
                       observation_number(observation, FACT_REGISTERS_KNOWN), counted_words(input),
                       observation_number(observation, FACT_CPU),
                       observation_number(observation, FACT_TURNS)};
    Visit *last = visits->all;
    while (last < visits->all + VISIT_LIMIT &&
           (!last->words || last->site != now.site || last->known != now.known))
        last++;
    if (last == visits->all + VISIT_LIMIT) {
        last = &visits->all[visits->count++ % VISIT_LIMIT];
    } else {
        observation_set_number(observation, FACT_STEP, drift_between(last->words, now.words));
        observation_set_number(observation, FACT_STEP_CPU, now.cpu - last->cpu);
        observation_set_number(observation, FACT_STEP_TURNS, now.turns - last->turns);
    }
    g_clear_pointer(&last->words, g_byte_array_unref);
    *last = now;
}

/* Of a running thread. Where it is within a loop is left out. */
void sense_context(SensorInput *input)
{
    const Trace *trace = input->thread->trace;
    if (input->position.kind != POSITION_RUNNING)
        return;
    Registers registers = trace->registers;
    registers.values[REGISTER_PC] = 0;
    const gboolean leaf_is_own = trace->stack->user == &trace->stack->frames[trace->stack->depth - 1];
    g_autoptr(GByteArray) bytes =
        sensor_live_stack(input, registers.values[REGISTER_SP] - (leaf_is_own ? RED_ZONE_SIZE : 0));
    const guint64 hash = hash_mix(memory_hash(registers.values, sizeof registers.values),
                                  memory_hash(bytes->data, bytes->len));
    observation_set_digest(input->observation, FACT_CONTEXT, hash_frames_beyond_copy(input, hash));
}

void sense_variables(SensorInput *input)
{
    if (input->position.kind != POSITION_UNREAD)
        observation_set_digest(input->observation, FACT_VARIABLES, python_fingerprint(input->thread->trace));
}
