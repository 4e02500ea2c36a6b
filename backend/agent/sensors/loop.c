/* What a loop does between its sleeps, read from its code: a look almost never lands in that part. */
#include "backend/agent/sensors/pages.h"
#include "backend/agent/sensors/sensor.h"
#include "backend/inspect/python/python.h"
#include "backend/inspect/unwind/instruction.h"

enum {
    STEP_LIMIT = 256,
    CALLEE_STEP_LIMIT = 48,
    CALLEE_LIMIT = 16,
    CALLER_LIMIT = 3,
};

typedef enum {
    LOOP_READS_CLOCK = 1 << 0,
    LOOP_UNREAD = 1 << 2, /* in part: it calls through a pointer, or is too long to follow */
    LOOP_POLLS = 1 << 1,  /* for messages */
} LoopTraits;

typedef struct {
    gint64 site;
    guint traits;
} KnownLoop;

/* A breadth-first walk through the code. */
typedef struct {
    struct {
        guint64 address;
        guint from; /* the step that leads here */
        Instruction instruction;
    } steps[STEP_LIMIT];
    guint count;
    const PageMap *pages;
} Walk;

/* Code that has never run may still be on the disk, and stays there. */
static Instruction read_instruction(const Walk *walk, Target *target, guint64 address)
{
    guint8 code[INSTRUCTION_BYTES];
    const Mapping *mapping = target_mapping_at(target, address);
    if (!mapping || !mapping->executable || !page_map_is_resident(walk->pages, address) ||
        !page_map_is_resident(walk->pages, address + sizeof code - 1) ||
        !target->read(target, address, code, sizeof code))
        return (Instruction){.flow = FLOW_UNKNOWN};
    Instruction instruction = instruction_decode(code, address);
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

/* Returns the step that leads back to `start`, or -1. A sleep that was interrupted is tried again in a
 * shorter loop, so the walk goes the way of success. */
static int walk_from(Walk *walk, Target *target, guint64 start, guint limit)
{
    walk->count = 0;
    add_step(walk, 0, start);
    for (guint i = 0; i < MIN(walk->count, limit); i++) {
        const Instruction here = walk->steps[i].instruction =
            read_instruction(walk, target, walk->steps[i].address);
        const gboolean after_test = i && walk->steps[walk->steps[i].from].instruction.tests_error;
        const guint64 next = walk->steps[i].address + here.length;
        if (here.flow == FLOW_CALL && next == start)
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
static guint traits_of_callees(Walk *walk, Tracee *tracee, GArray *callees)
{
    guint traits = 0;
    for (guint i = 0; i < callees->len; i++) {
        const guint64 address = g_array_index(callees, guint64, i);
        const Frame *frame = tracee_function_at(tracee, address);
        const CallKind kind = frame ? call_kind(frame) : CALL_NONE;
        if (kind == CALL_POLL)
            traits |= LOOP_POLLS;
        else if (kind == CALL_CLOCK || (frame && call_habit(frame) == HABIT_CLOCK))
            traits |= LOOP_READS_CLOCK;
        if (!frame || kind != CALL_NONE || call_plain_role(frame) != ROLE_USER)
            continue;
        walk_from(walk, tracee_target(tracee), address, CALLEE_STEP_LIMIT);
        traits |= walk->count == CALLEE_STEP_LIMIT ? LOOP_UNREAD : 0;
        for (guint step = 0; step < walk->count; step++)
            traits |= note_instruction(callees, &walk->steps[step].instruction);
    }
    return traits;
}

/* Of the shortest way from the anchor's call back to that call; else from its callers'. */
static guint loop_traits(pid_t pid, Tracee *tracee, const Trace *trace, const Position *position)
{
    if (position->python)
        return python_loop_reads_clock(trace) ? LOOP_READS_CLOCK : 0;
    const FrameSite *sites = trace->sites;
    g_autofree Walk *walk = g_new(Walk, 1);
    g_autoptr(PageMap) pages = page_map_open(pid);
    walk->pages = pages;
    int last = -1;
    for (int frame = position->anchor, callers = 0; frame >= 0 && last < 0 && callers < CALLER_LIMIT;
         frame--) {
        if (frame < position->anchor && sites[frame].sp == sites[frame + 1].sp)
            continue;
        last = walk_from(walk, tracee_target(tracee), sites[frame].pc, STEP_LIMIT);
        callers++;
    }
    if (last < 0)
        return LOOP_UNREAD;
    guint traits = 0;
    g_autoptr(GArray) callees = g_array_new(FALSE, FALSE, sizeof(guint64));
    for (guint step = (guint)last;; step = walk->steps[step].from) {
        traits |= note_instruction(callees, &walk->steps[step].instruction);
        if (step == 0)
            return traits | traits_of_callees(walk, tracee, callees);
    }
}

void sense_loop(SensorInput *input)
{
    if (input->position.kind != POSITION_BLOCKED || input->position.anchor < 0)
        return;
    KnownLoop *loop = sensor_state(input, FACT_LOOP_POLLS, sizeof *loop, NULL);
    const gint64 site = observation_number(input->observation, FACT_SITE);
    if (site != loop->site)
        *loop = (KnownLoop){
            site, loop_traits(input->pid, input->capture->tracee, input->thread->trace, &input->position)};
    observation_set_number(input->observation, FACT_LOOP_READS_CLOCK, (loop->traits & LOOP_READS_CLOCK) != 0);
    observation_set_number(input->observation, FACT_LOOP_POLLS, (loop->traits & LOOP_POLLS) != 0);
    observation_set_number(input->observation, FACT_LOOP_UNREAD, (loop->traits & LOOP_UNREAD) != 0);
}
