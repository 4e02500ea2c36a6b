/* What a loop does between its sleeps, read from its code: a look almost never lands in that part. */
#include "backend/agent/sensors/pages.h"
#include "backend/agent/sensors/sensor.h"
#include "backend/inspect/python/python.h"
#include "backend/inspect/unwind/instruction.h"

enum {
    STEP_LIMIT = 256,
    SHORT_STEP_LIMIT = 48, /* in a callee, or on a detour */
    DETOUR_DEPTH = 2,
    CALLEE_LIMIT = 16,
    CALLER_LIMIT = 3,
};

typedef enum {
    LOOP_FOUND = 1 << 0,
    LOOP_READS_CLOCK = 1 << 1,
    LOOP_MAY_READ_CLOCK = 1 << 2, /* on a detour, which may also be a small outer loop */
    LOOP_POLLS = 1 << 3,          /* for messages */
    LOOP_UNREAD = 1 << 4,         /* in part: it calls through a pointer, or is too long to follow */
} LoopTraits;

typedef struct {
    gint64 site;
    guint traits;
} KnownLoop;

typedef struct {
    Tracee *tracee;
    const PageMap *pages;
    guint64 end; /* the loop closes with the call that returns here */
} Code;

/* A breadth-first walk through the code. */
typedef struct {
    struct {
        guint64 address;
        guint from; /* the step that leads here */
        Instruction instruction;
    } steps[STEP_LIMIT];
    guint count;
} Walk;

/* Code that has never run may still be on the disk, and stays there. */
static Instruction read_instruction(const Code *code, guint64 address)
{
    guint8 bytes[INSTRUCTION_BYTES];
    Target *target = tracee_target(code->tracee);
    const Mapping *mapping = target_mapping_at(target, address);
    if (!mapping || !mapping->executable || !page_map_has(code->pages, address, TRUE) ||
        !page_map_has(code->pages, address + sizeof bytes - 1, TRUE) ||
        !target->read(target, address, bytes, sizeof bytes))
        return (Instruction){.flow = FLOW_UNKNOWN};
    Instruction instruction = instruction_decode(bytes, address);
    if (instruction.indirect &&
        !target->read(target, instruction.target, &instruction.target, sizeof instruction.target))
        instruction.target = 0;
    return instruction;
}

static void add_step(Walk *walk, guint from, guint64 address)
{
    for (guint i = 0; i < walk->count; i++)
        if (walk->steps[i].address == address)
            return;
    if (walk->count < STEP_LIMIT) {
        walk->steps[walk->count].address = address;
        walk->steps[walk->count++].from = from;
    }
}

/* Returns the step that closes the loop, or -1. A sleep that was interrupted is tried again in a
 * shorter loop, so the walk goes the way of success. */
static int walk_from(Walk *walk, const Code *code, guint64 start, guint limit)
{
    walk->count = 0;
    add_step(walk, 0, start);
    for (guint i = 0; i < MIN(walk->count, limit); i++) {
        const Instruction here = walk->steps[i].instruction = read_instruction(code, walk->steps[i].address);
        const gboolean after_test = i && walk->steps[walk->steps[i].from].instruction.tests_error;
        const guint64 next = walk->steps[i].address + here.length;
        if (here.flow == FLOW_CALL && next == code->end)
            return (int)i;
        if (here.flow == FLOW_NEXT || here.flow == FLOW_CALL ||
            (here.flow == FLOW_BRANCH && !(after_test && here.if_unequal)))
            add_step(walk, i, next);
        if ((here.flow == FLOW_JUMP && !here.indirect) ||
            (here.flow == FLOW_BRANCH && !(after_test && here.if_equal)))
            add_step(walk, i, here.target);
    }
    walk->count = MIN(walk->count, limit);
    return -1;
}

static guint note_instruction(GArray *callees, const Instruction *instruction)
{
    const gboolean leaves =
        instruction->flow == FLOW_CALL || (instruction->flow == FLOW_JUMP && instruction->indirect);
    if (leaves && instruction->target && callees->len < CALLEE_LIMIT)
        g_array_append_val(callees, instruction->target);
    const gboolean unread = leaves && (!instruction->target || callees->len == CALLEE_LIMIT);
    return (instruction->reads_clock ? LOOP_READS_CLOCK : 0) | (unread ? LOOP_UNREAD : 0);
}

/* It looks into the program's own functions, and into the stubs that lead to a library's. */
static guint traits_of_callees(Walk *walk, const Code *code, GArray *callees)
{
    guint traits = 0;
    for (guint i = 0; i < callees->len; i++) {
        const guint64 address = g_array_index(callees, guint64, i);
        const Frame *frame = tracee_function_at(code->tracee, address);
        const CallKind kind = frame ? call_kind(frame) : CALL_NONE;
        if (kind == CALL_POLL)
            traits |= LOOP_POLLS;
        else if (kind == CALL_CLOCK || (frame && call_habit(frame) == HABIT_CLOCK))
            traits |= LOOP_READS_CLOCK;
        if (!frame || kind != CALL_NONE || call_plain_role(frame) != ROLE_USER)
            continue;
        walk_from(walk, code, address, SHORT_STEP_LIMIT);
        traits |= walk->count == SHORT_STEP_LIMIT ? LOOP_UNREAD : 0;
        for (guint step = 0; step < walk->count; step++)
            traits |= note_instruction(callees, &walk->steps[step].instruction);
    }
    return traits;
}

/* Of the shortest way from `start` to the loop's end, or 0 if there is none. A branch that is not taken on it
 * may lead to a clock and back, as in `if (limit && time(NULL) > limit) break`. */
static guint traits_of_way(const Code *code, guint64 start, guint depth)
{
    g_autofree Walk *walk = g_new(Walk, 1);
    const int last = walk_from(walk, code, start, depth ? SHORT_STEP_LIMIT : STEP_LIMIT);
    if (last < 0)
        return 0;
    guint traits = LOOP_FOUND;
    g_autoptr(GArray) callees = g_array_new(FALSE, FALSE, sizeof(guint64));
    for (guint step = (guint)last, after = step;; after = step, step = walk->steps[step].from) {
        const Instruction *here = &walk->steps[step].instruction;
        const guint64 other = here->target == walk->steps[after].address
                                  ? walk->steps[step].address + here->length
                                  : here->target;
        if (here->flow == FLOW_BRANCH && depth < DETOUR_DEPTH &&
            traits_of_way(code, other, depth + 1) & (LOOP_READS_CLOCK | LOOP_MAY_READ_CLOCK))
            traits |= LOOP_MAY_READ_CLOCK;
        traits |= note_instruction(callees, here);
        if (step == 0)
            return traits | traits_of_callees(walk, code, callees);
    }
}

/* Of the loop round the anchor's call; else round one of its callers'. */
static guint loop_traits(const SensorInput *input)
{
    const Position *position = &input->position;
    if (position->python)
        return python_loop_reads_clock(input->thread->trace) ? LOOP_READS_CLOCK : 0;
    const FrameSite *sites = input->thread->trace->sites;
    g_autoptr(PageMap) pages = page_map_open(input->pid);
    guint traits = 0;
    for (int frame = position->anchor, callers = 0; frame >= 0 && !traits && callers < CALLER_LIMIT;
         frame--) {
        if (frame < position->anchor && sites[frame].sp == sites[frame + 1].sp)
            continue;
        traits = traits_of_way(&(Code){input->capture->tracee, pages, sites[frame].pc}, sites[frame].pc, 0);
        callers++;
    }
    return traits ? traits : LOOP_UNREAD;
}

void sense_loop(SensorInput *input)
{
    Observation *observation = input->observation;
    if (input->position.kind != POSITION_BLOCKED || input->position.anchor < 0)
        return;
    KnownLoop *loop = sensor_state(input, FACT_LOOP_POLLS, sizeof *loop, NULL);
    const gint64 site = observation_number(observation, FACT_SITE);
    if (site != loop->site)
        *loop = (KnownLoop){site, loop_traits(input)};
    observation_set_number(observation, FACT_LOOP_READS_CLOCK, (loop->traits & LOOP_READS_CLOCK) != 0);
    observation_set_number(observation, FACT_LOOP_MAY_READ_CLOCK, (loop->traits & LOOP_MAY_READ_CLOCK) != 0);
    observation_set_number(observation, FACT_LOOP_POLLS, (loop->traits & LOOP_POLLS) != 0);
    observation_set_number(observation, FACT_LOOP_UNREAD, (loop->traits & LOOP_UNREAD) != 0);
}
