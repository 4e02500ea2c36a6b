#include "backend/inspect/variables/variables.h"

#include "backend/inspect/python/locals.h"
#include "backend/inspect/unwind/module.h"
#include "backend/inspect/unwind/processor.h"
#include "backend/inspect/variables/scopes.h"
#include "backend/model/look.h"

typedef struct {
    Unwinder *unwinder;
    Target *target; /* for code and debug information */
    const Trace *trace;
    GBytes *vectors;
    Collector collector;
    guint64
        sure_below; /* the frames that lie wholly below this address were unwound at the trace's instant */
    const char *bare_module; /* one whose frames have no variables described */
} Reader;

/* The frame that is not inlined and not Python's, of which this one is a part. */
static guint native_frame(const Stack *stack, guint index)
{
    while (index > 0 && (stack->frames[index].flags & (FRAME_INLINED | FRAME_PYTHON)))
        index--;
    return index;
}

/* The native frame that this one has called; the depth if there is none. */
static guint callee_of(const Stack *stack, guint index)
{
    do
        index++;
    while (index < stack->depth && (stack->frames[index].flags & (FRAME_INLINED | FRAME_PYTHON)));
    return index;
}

static gboolean is_interrupted(const Stack *stack, guint index)
{
    const guint callee = callee_of(stack, index);
    return callee == stack->depth || (stack->frames[callee].flags & FRAME_SIGNAL);
}

/* A call may have overwritten every register that it need not save. */
static Registers registers_at(const FrameSite *site)
{
    Registers registers = {0};
    registers_set(&registers, REGISTER_SP, site->sp);
    for (guint number = 0, slot = 0; number < REGISTER_COUNT && slot < SAVED_REGISTER_LIMIT; number++) {
        if (register_is_callee_saved(number) && (site->saved_known >> slot & 1))
            registers_set(&registers, number, site->saved[slot]);
        slot += register_is_callee_saved(number) ? 1 : 0;
    }
    return registers;
}

/* A sleeper's frame pointer is not given, but where the frame's address is counted from it, it follows. */
static void infer_frame_pointer(Activation *activation, Module *module)
{
    if (registers_have(&activation->registers, REGISTER_FP) || !activation->frame_address)
        return;
    Dwarf_Frame *rules = module_frame_rules(module, activation->address);
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    if (rules && dwarf_frame_cfa(rules, &ops, &count) == 0 && count == 1 && ops->atom == DW_OP_bregx &&
        ops->number == REGISTER_FP)
        registers_set(&activation->registers, REGISTER_FP, activation->frame_address - ops->number2);
    free(rules);
}

/* Returns the SourcePlaces of native frame `index`, or NULL if it has no debug information. */
static GArray *activate(const Reader *reader, guint index, Activation *activation)
{
    const Trace *trace = reader->trace;
    const FrameSite *site = &trace->sites[index];
    const gboolean innermost = callee_of(trace->stack, index) == trace->stack->depth;
    const guint64 address = site->pc - (is_interrupted(trace->stack, index) ? 0 : 1);
    *activation = (Activation){.memory = reader->collector.memory,
                               .registers = innermost ? trace->registers : registers_at(site),
                               .vectors = innermost ? reader->vectors : NULL,
                               .frame_address = index ? site[-1].sp : 0};
    Module *module = unwinder_module_at(reader->unwinder, reader->target, address, &activation->bias);
    activation->address = address - activation->bias;
    g_autoptr(GArray) places = module ? module_places_at(module, activation->address) : NULL;
    if (!places || places->len == 0 || !g_array_index(places, SourcePlace, 0).scope.addr)
        return NULL;
    activation->function = g_array_index(places, SourcePlace, 0).scope;
    infer_frame_pointer(activation, module);
    return g_steal_pointer(&places);
}

static void collect_native(Reader *reader, guint index)
{
    const Stack *stack = reader->trace->stack;
    const guint native = native_frame(stack, index);
    Activation activation;
    Activation caller;
    g_autoptr(GArray) places = activate(reader, native, &activation);
    if (!places || !scope_has_variables(&activation.function)) {
        reader->bare_module = stack->frames[index].module ? stack->frames[index].module : reader->bare_module;
        return;
    }
    g_autoptr(GArray) callers = native ? activate(reader, native_frame(stack, native - 1), &caller) : NULL;
    activation.caller = callers ? &caller : NULL;
    reader->collector.unsure = activation.frame_address > reader->sure_below;
    if (index - native < places->len)
        scope_collect(&reader->collector, &activation, &g_array_index(places, SourcePlace, index - native),
                      is_interrupted(stack, native));
    reader->collector.unsure = FALSE;
}

static void leave_note(const Reader *reader, char **note)
{
    g_autofree char *text = NULL;
    if (reader->bare_module)
        text = g_strdup_printf("%s describes no variables: build it with -g, and do not strip it",
                               reader->bare_module);
    else if (reader->collector.cut)
        text = g_strdup_printf("only %d variables of a frame, and %d of a rank, are shown",
                               FRAME_VARIABLE_LIMIT, RANK_VARIABLE_LIMIT);
    if (text)
        interned_set(note, text);
}

/* The innermost frames first, so that the limit costs the outer ones. */
static GArray *read_frames(Reader *reader, char **note)
{
    const Stack *stack = reader->trace->stack;
    reader->collector.variables = variables_new();
    for (guint index = stack->depth, from_end = 0; index-- > 0;) {
        const Frame *frame = &stack->frames[index];
        collector_begin_frame(&reader->collector, index);
        if (frame->role == ROLE_USER && (frame->flags & FRAME_PYTHON))
            python_collect_locals(&reader->collector, reader->trace->python, from_end);
        else if (frame->role == ROLE_USER)
            collect_native(reader, index);
        from_end += (frame->flags & FRAME_PYTHON) != 0;
    }
    leave_note(reader, note);
    return reader->collector.variables;
}

GArray *variables_read(Unwinder *unwinder, Target *target, const Trace *trace, GBytes *vectors, char **note)
{
    return read_frames(&(Reader){unwinder, target, trace, vectors, {target}, G_MAXUINT64}, note);
}

/* Frames beyond the copied stack were unwound later. They hold if the copy alone leads to the same ones. */
static guint64 find_sure_end(Unwinder *unwinder, MemoryCopy *copy, const Trace *trace)
{
    const guint64 end = copy->stack_address + g_bytes_get_size(copy->stack);
    if (trace->sites[0].sp <= end)
        return G_MAXUINT64;
    const guint misses = copy->misses;
    g_autoptr(Trace) again = unwinder_trace(unwinder, memory_copy_target(copy), &trace->registers,
                                            copy->stack_address, copy->stack);
    guint matched = again->stack->depth;
    for (guint i = trace->stack->depth; i-- > 0;)
        if (!(trace->stack->frames[i].flags & FRAME_PYTHON) &&
            (matched == 0 || memcmp(&trace->sites[i], &again->sites[--matched], sizeof(FrameSite)) != 0))
            return end;
    return copy->misses == misses ? G_MAXUINT64 : end;
}

GArray *variables_read_copy(Unwinder *unwinder, MemoryCopy *copy, const Trace *trace, char **note)
{
    const Collector collector = {memory_copy_target(copy), copy};
    return read_frames(&(Reader){unwinder, copy->source, trace, copy->vectors, collector,
                                 find_sure_end(unwinder, copy, trace)},
                       note);
}
