#include "backend/inspect/unwind/unwinder.h"

#include "backend/inspect/unwind/callee.h"
#include "backend/inspect/unwind/link_register.h"
#include "backend/inspect/unwind/processor.h"
#include "backend/inspect/unwind/step.h"
#include "backend/model/calls.h"

enum {
    BLOCK_SIZE = 4096,
};

struct Unwinder {
    GHashTable *modules; /* Mapping, a copy of the file's first -> Module, or NULL for what is not one */
    Stepper *stepper;
    gboolean hurry;
    const char *file; /* interned */
};

/* The target as one thread's unwinding sees it: with the stack as it was when copied. */
typedef struct {
    Target view;
    Target *target;
    const Trace *trace;
    guint64 block_address; /* of the last block read from the target; 0 for none */
    guint8 block[BLOCK_SIZE];
} Memory;

typedef struct {
    Unwinder *unwinder;
    Target *target;
    Cursor cursor;
    gboolean interrupted; /* the frame's pc is the next instruction to run, not a return address */
    gboolean is_signal;
    gboolean only_function; /* the frame's pc is somewhere in the right function */
    GArray *frames;         /* Frame, innermost first */
    GArray *sites;          /* FrameSite */
} Walk;

static guint file_hash(gconstpointer key)
{
    const Mapping *first = key;
    return first->inode ? (guint)(first->inode ^ first->head_hash) : g_str_hash(first->path);
}

static gboolean file_equal(gconstpointer first, gconstpointer second)
{
    const Mapping *a = first;
    const Mapping *b = second;
    return a->inode == b->inode && a->device == b->device && a->head_hash == b->head_hash &&
           (a->inode || strcmp(a->path, b->path) == 0);
}

static void file_free(gpointer key)
{
    g_free(((Mapping *)key)->path);
    g_free(key);
}

Unwinder *unwinder_new(void)
{
    Unwinder *unwinder = g_new0(Unwinder, 1);
    unwinder->modules = g_hash_table_new_full(file_hash, file_equal, file_free, (GDestroyNotify)module_free);
    unwinder->stepper = stepper_new();
    return unwinder;
}

void unwinder_free(Unwinder *unwinder)
{
    if (!unwinder)
        return;
    g_hash_table_unref(unwinder->modules);
    stepper_free(unwinder->stepper);
    g_free(unwinder);
}

static void note_file(Unwinder *unwinder, const char *path)
{
    if (g_strcmp0(unwinder->file, path) != 0)
        g_atomic_pointer_set(&unwinder->file, g_intern_string(path));
}

const char *unwinder_last_file(Unwinder *unwinder)
{
    return g_atomic_pointer_get(&unwinder->file);
}

static Module *find_module(Unwinder *unwinder, Target *target, const Mapping *mapping, guint64 *bias)
{
    Mapping *first = (Mapping *)target_first_mapping(target, mapping);
    if (!first)
        return NULL;
    note_file(unwinder, first->path);
    if (first->inode && !first->head_hash)
        first->head_hash = target_head_hash(target, first);
    gpointer module = NULL;
    if (!g_hash_table_lookup_extended(unwinder->modules, first, NULL, &module)) {
        gboolean stalled = FALSE;
        module = module_open(target, first, &stalled);
        /* A process that ends meanwhile must not spoil the file for the others. */
        const gboolean from_file = module && module_image(module)->from_file;
        if (stalled || (first->inode ? !from_file && target_head_hash(target, first) == 0 : !module)) {
            module_free(module);
            return NULL;
        }
        Mapping *key = g_memdup2(first, sizeof *first);
        key->path = g_strdup(first->path);
        g_hash_table_insert(unwinder->modules, key, module);
    }
    *bias = module ? image_bias(module_image(module), first) : 0;
    return module;
}

static gboolean memory_read(Target *view, guint64 address, void *buffer, gsize length)
{
    Memory *memory = (Memory *)view;
    if (trace_read_copy(memory->trace, address, buffer, length))
        return TRUE;
    const guint64 block = address - address % BLOCK_SIZE;
    if (block != memory->block_address)
        memory->block_address =
            memory->target->read(memory->target, block, memory->block, BLOCK_SIZE) ? block : 0;
    return (memory->block_address &&
            memory_read_copy(memory->block, block, BLOCK_SIZE, address, buffer, length)) ||
           memory->target->read(memory->target, address, buffer, length);
}

static gboolean at_signal_return(const Cursor *cursor, guint64 pc)
{
    const guint8 *code =
        cursor->module ? image_bytes(module_image(cursor->module), pc - cursor->bias, SIGNAL_RETURN_SIZE)
                       : NULL;
    return code && processor_is_signal_return(code);
}

static void locate_module(Cursor *cursor, void *data)
{
    const Walk *walk = data;
    const Mapping *mapping = target_mapping_at(walk->target, cursor->address);
    cursor->module = find_module(walk->unwinder, walk->target, mapping, &cursor->bias);
}

static void locate(Walk *walk)
{
    Cursor *cursor = &walk->cursor;
    const guint64 pc = cursor->registers.values[REGISTER_PC];
    cursor->address = walk->interrupted ? pc : pc - 1;
    locate_module(cursor, walk);
    cursor->function = 0;
    walk->is_signal = at_signal_return(cursor, pc);
    cursor->address = walk->is_signal ? pc : cursor->address;
}

static FrameSite site_of(const Registers *registers)
{
    const guint64 *values = registers->values;
    FrameSite site = {values[REGISTER_PC], values[REGISTER_SP], .saved_known = SAVED_REGISTERS_ALL};
    for (guint number = 0, slot = 0; number < REGISTER_COUNT && slot < SAVED_REGISTER_LIMIT; number++) {
        if (!register_is_callee_saved(number))
            continue;
        if (registers_have(registers, number))
            site.saved[slot] = values[number];
        else
            site.saved_known &= ~(1U << slot);
        slot++;
    }
    return site;
}

static void record(Walk *walk)
{
    const Cursor *cursor = &walk->cursor;
    const FrameSite site = site_of(&cursor->registers);
    if (walk->is_signal) {
        const Frame frame = {.function = "<signal handler called>",
                             .module = module_name(cursor->module),
                             .flags = FRAME_SIGNAL};
        g_array_append_val(walk->frames, frame);
    } else if (cursor->module) {
        const GArray *frames =
            module_frames_at(cursor->module, cursor->address - cursor->bias, walk->unwinder->hurry);
        if (walk->only_function) {
            const Frame *own = &g_array_index(frames, Frame, 0);
            const Frame frame = {.function = own->function, .module = own->module, .flags = own->flags};
            g_array_append_val(walk->frames, frame);
        }
        for (guint i = walk->only_function ? 0 : frames->len; i-- > 0;)
            g_array_append_val(walk->frames, g_array_index(frames, Frame, i));
    } else {
        const Frame frame = {.function = "??"};
        g_array_append_val(walk->frames, frame);
    }
    while (walk->sites->len < walk->frames->len)
        g_array_append_val(walk->sites, site);
}

static guint64 function_start(const Cursor *cursor)
{
    if (cursor->function)
        return cursor->function;
    const Symbol *symbol =
        symbols_function_at(module_symbols(cursor->module), cursor->address - cursor->bias);
    return symbol ? symbol->start + cursor->bias : 0;
}

/* The registers of a thread that was not stopped lack the frame pointer. */
static gboolean recover_frame_pointer(Cursor *cursor)
{
    const guint64 function = registers_have(&cursor->registers, REGISTER_FP) ? 0 : function_start(cursor);
    const guint64 sp = cursor->registers.values[REGISTER_SP];
    const guint64 fp = function ? processor_find_frame_pointer(cursor->memory, function, sp) : 0;
    if (fp)
        registers_set(&cursor->registers, REGISTER_FP, fp);
    return fp != 0;
}

static StepResult step_by_frame_pointer(Cursor *cursor, Registers *caller)
{
    if (!processor_keeps_frame_pointer(cursor->memory, function_start(cursor)))
        return STEP_FAILED;
    recover_frame_pointer(cursor);
    const guint64 fp = cursor->registers.values[REGISTER_FP];
    guint64 saved[2];
    if (!registers_have(&cursor->registers, REGISTER_FP) ||
        !cursor->memory->read(cursor->memory, fp, saved, sizeof saved))
        return STEP_FAILED;
    *caller = (Registers){0};
    registers_set(caller, REGISTER_FP, saved[0]);
    registers_set(caller, REGISTER_PC, saved[1]);
    registers_set(caller, REGISTER_SP, fp + sizeof saved);
    return STEP_DONE;
}

static StepResult step_by_tables(Stepper *stepper, Cursor *cursor, Registers *caller)
{
    StepResult result = stepper_step(stepper, cursor, caller);
    if (result != STEP_FAILED)
        return result;
    result = step_by_rules(cursor, caller);
    if (result == STEP_OUTERMOST)
        stepper_note_outermost(stepper, cursor);
    return result;
}

static StepResult step(Walk *walk, Registers *caller)
{
    Cursor *cursor = &walk->cursor;
    walk->only_function = FALSE;
    if (!cursor->module) {
        /* After a call through a bad pointer, nothing has run yet. */
        const Mapping *mapping = target_mapping_at(walk->target, cursor->address);
        *caller = cursor->registers;
        return walk->interrupted && walk->frames->len > 1 && !(mapping && mapping->executable) &&
                       processor_leave_entry(cursor->memory, caller)
                   ? STEP_DONE
                   : STEP_FAILED;
    }
    if (walk->is_signal && processor_leave_signal(cursor->memory, &cursor->registers, caller))
        return STEP_DONE;
    const StepResult result = step_by_tables(walk->unwinder->stepper, cursor, caller);
    if (result == STEP_FAILED && recover_frame_pointer(cursor))
        return step_by_tables(walk->unwinder->stepper, cursor, caller);
    if (result == STEP_FAILED && walk->interrupted) {
        const LinkResult link = link_register_recover(cursor, function_start(cursor), locate_module, walk);
        walk->only_function = link == LINK_IN_CALLER;
        return link == LINK_UNKNOWN ? STEP_FAILED : step_by_rules(cursor, caller);
    }
    if (result == STEP_NO_RULES && processor_is_outermost(&cursor->registers))
        return STEP_OUTERMOST;
    return result == STEP_NO_RULES ? step_by_frame_pointer(cursor, caller) : result;
}

/* Only a signal can have come from anywhere, and from another stack. */
static gboolean is_plausible(const Walk *walk, const Registers *caller)
{
    const guint64 *own = walk->cursor.registers.values;
    const guint64 *next = caller->values;
    return walk->is_signal || (target_mapping_at(walk->target, next[REGISTER_PC] - 1) &&
                               (next[REGISTER_SP] > own[REGISTER_SP] ||
                                (next[REGISTER_SP] == own[REGISTER_SP] && walk->interrupted)));
}

/* An MPI function that ends in a jump leaves no frame, but its caller's instruction still names it. */
static void record_tail_call(Walk *walk, guint64 return_address)
{
    const Cursor *cursor = &walk->cursor;
    const Frame *last = &g_array_index(walk->frames, Frame, walk->frames->len - 1);
    if (call_library(last->module) != LIBRARY_MPI || call_kind(last) != CALL_NONE ||
        target_mapping_at(walk->target, return_address) == target_mapping_at(walk->target, cursor->address))
        return;
    const guint64 callee = callee_before(walk->target, return_address) - cursor->bias;
    const Symbol *symbol = symbols_function_at(module_symbols(cursor->module), callee);
    if (!symbol || symbol->start != callee)
        return;
    const Frame *entry =
        &g_array_index(module_frames_at(cursor->module, callee, walk->unwinder->hurry), Frame, 0);
    const Frame frame = {.function = entry->function, .module = entry->module};
    const FrameSite site = site_of(&cursor->registers);
    if (call_kind(&frame) != CALL_NONE) {
        g_array_append_val(walk->frames, frame);
        g_array_append_val(walk->sites, site);
    }
}

/* Whether it reached the outermost frame. */
static gboolean walk_out(Walk *walk)
{
    while (walk->frames->len < STACK_DEPTH_LIMIT) {
        locate(walk);
        record(walk);
        Registers caller;
        const StepResult result = step(walk, &caller);
        if (result != STEP_DONE)
            return result == STEP_OUTERMOST;
        caller.values[REGISTER_PC] = processor_code_address(caller.values[REGISTER_PC]);
        if (!is_plausible(walk, &caller))
            return FALSE;
        record_tail_call(walk, caller.values[REGISTER_PC]);
        walk->cursor.registers = caller;
        walk->interrupted = walk->is_signal;
    }
    return FALSE;
}

static void reverse(Frame *frames, FrameSite *sites, guint count)
{
    for (guint low = 0, high = count - 1; low < high; low++, high--) {
        const Frame frame = frames[low];
        const FrameSite site = sites[low];
        frames[low] = frames[high];
        sites[low] = sites[high];
        frames[high] = frame;
        sites[high] = site;
    }
}

/* Above the outermost frame lie the environment or the thread's own variables. */
static void trim_copy(Trace *trace)
{
    const guint64 size = trace->sites[0].sp - trace->copy_address;
    if (trace->stack->cut || size >= g_bytes_get_size(trace->copy))
        return;
    g_autoptr(GBytes) whole = trace->copy;
    trace->copy = g_bytes_new(g_bytes_get_data(whole, NULL), size);
}

Trace *unwinder_trace(Unwinder *unwinder, Target *target, const Registers *registers, guint64 copy_address,
                      GBytes *copy)
{
    Trace *trace = g_new0(Trace, 1);
    trace->registers = *registers;
    trace->copy_address = copy_address;
    trace->copy = copy ? g_bytes_ref(copy) : g_bytes_new(NULL, 0);

    Memory memory = {
        .view = {.mappings = target->mappings, .read = memory_read}, .target = target, .trace = trace};
    g_autoptr(GArray) frames = g_array_sized_new(FALSE, FALSE, sizeof(Frame), 32);
    g_autoptr(GArray) sites = g_array_sized_new(FALSE, FALSE, sizeof(FrameSite), 32);
    Walk walk = {
        .unwinder = unwinder,
        .target = target,
        .cursor = {.memory = &memory.view, .registers = *registers},
        .interrupted = TRUE,
        .frames = frames,
        .sites = sites,
    };
    const gboolean whole = walk_out(&walk);
    Frame *first_frame = &g_array_index(frames, Frame, 0);
    FrameSite *first_site = &g_array_index(sites, FrameSite, 0);
    reverse(first_frame, first_site, frames->len);
    trace_set_frames(trace, first_frame, first_site, frames->len, !whole);
    trim_copy(trace);
    return trace;
}

Module *unwinder_module_at(Unwinder *unwinder, Target *target, guint64 address, guint64 *bias)
{
    return find_module(unwinder, target, target_mapping_at(target, address), bias);
}

const Frame *unwinder_function_at(Unwinder *unwinder, Target *target, guint64 address)
{
    guint64 bias = 0;
    Module *module = find_module(unwinder, target, target_mapping_at(target, address), &bias);
    const GArray *frames = module ? module_frames_at(module, address - bias, unwinder->hurry) : NULL;
    return frames && frames->len ? &g_array_index(frames, Frame, 0) : NULL;
}

guint64 unwinder_symbol_address(Unwinder *unwinder, Target *target, const Mapping *mapping, const char *name)
{
    guint64 bias = 0;
    const Module *module = find_module(unwinder, target, mapping, &bias);
    const guint64 address = module ? symbols_address_of(module_symbols(module), name) : 0;
    return address ? address + bias : 0;
}

void unwinder_defer_lines(Unwinder *unwinder)
{
    unwinder->hurry = TRUE;
}

static gboolean has_pending_lines(gpointer key G_GNUC_UNUSED, gpointer module, gpointer data G_GNUC_UNUSED)
{
    return module && module_lines_pending(module);
}

gboolean unwinder_lines_pending(const Unwinder *unwinder)
{
    return g_hash_table_find(unwinder->modules, has_pending_lines, NULL) != NULL;
}

void unwinder_load_lines(Unwinder *unwinder)
{
    GHashTableIter all;
    const Mapping *first = NULL;
    Module *module = NULL;
    for (g_hash_table_iter_init(&all, unwinder->modules);
         g_hash_table_iter_next(&all, (gpointer *)&first, (gpointer *)&module);) {
        if (!module || !module_lines_pending(module))
            continue;
        note_file(unwinder, first->path);
        module_load_lines(module);
    }
}
