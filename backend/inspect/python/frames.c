/* Reads one thread's chain of Python frames, and checks each link of it. */
#include "backend/inspect/python/codes.h"
#include "backend/inspect/python/exception.h"
#include "backend/inspect/python/interpreter.h"
#include "backend/inspect/python/lines.h"

enum {
    THREAD_LIMIT = 16384,
    LOCALS_LIMIT = 256,
    OWNER_NATIVE = 3, /* from here up, a frame belongs to the native stack and runs no code */
    CODE_UNIT = 2,
    /* In a frame object, from its last instruction. */
    STATE_AFTER = 12,
    TRACER_BEFORE = 24,
};

typedef struct {
    guint64 address;
    guint64 pthread;
    guint64 tid;
} ThreadState;

typedef struct {
    Heap *heap;
    const Layout *layout;
    GArray *frames; /* PythonFrame, innermost first */
    GHashTable *codes;
    gboolean only_places;
    guint anchored; /* how many of them know their native frame */
    guint64 cframe;
    gboolean cut;
} Walk;

static void frame_clear(gpointer data)
{
    PythonFrame *frame = data;
    g_ref_string_release(frame->function);
    g_ref_string_release(frame->file);
    g_free(frame->slots);
}

/* In bytes from the start of the bytecode; below 0 before the first instruction. */
static gint64 instruction_offset(const Walk *walk, guint64 frame, guint64 code)
{
    const Offsets *at = &walk->layout->at;
    if (walk->layout->chain == CHAIN_OBJECTS)
        return (gint64)heap_int(walk->heap, frame + at->frame_instruction) *
               (walk->layout->lines == LINES_STEPS ? 1 : CODE_UNIT);
    guint64 bytecode = code + at->code_bytecode;
    if (at->frame_code_copy) {
        const guint64 copy = (guint32)heap_int(walk->heap, frame + at->frame_code_copy);
        bytecode = heap_word(walk->heap, heap_word(walk->heap, code + at->code_copies) + (1 + copy) * WORD);
    }
    return (gint64)(heap_word(walk->heap, frame + at->frame_instruction) - bytecode);
}

guint python_local_count(Heap *heap, guint64 code)
{
    guint64 count = 0;
    /* Frame objects count their locals, free variables and cells in three tuples, one after another. */
    for (guint i = 0; i < (heap->layout->chain == CHAIN_OBJECTS ? 3 : 1); i++)
        count += heap_length(heap, heap_word(heap, code + heap->layout->at.code_local_names + i * WORD));
    return MIN(count, LOCALS_LIMIT);
}

static void read_variables(const Walk *walk, guint64 address, guint64 code, PythonFrame *frame)
{
    Heap *heap = walk->heap;
    const Offsets *at = &walk->layout->at;
    const gboolean had_failed = heap->failed;
    frame->globals = heap_word(heap, address + walk->layout->frame_globals);
    frame->local_count = python_local_count(heap, code);
    frame->slots = g_new(guint64, frame->local_count + VALUE_STACK_SLOTS);
    heap_read(heap, address + at->frame_locals, frame->slots,
              (frame->local_count + VALUE_STACK_SLOTS) * WORD);
    heap->failed = had_failed; /* the last slots may lie past the frame's end */
}

static gboolean add_frame(Walk *walk, guint64 address)
{
    Heap *heap = walk->heap;
    const Offsets *at = &walk->layout->at;
    const guint64 code = heap_untag(heap_word(heap, address + at->frame_code));
    const PythonCode *known = codes_find(walk->codes, heap, code);
    const gint64 offset = known ? instruction_offset(walk, address, code) : 0;
    if (!known || offset < -CODE_UNIT)
        return FALSE;
    const gint64 line = lines_find(walk->layout->lines, known->lines, known->first_line, offset);
    if (known->first_line == 0 && line <= 0)
        return TRUE; /* a shim that the interpreter puts under __init__, and hides */

    PythonFrame frame = {.function = g_ref_string_acquire(known->function),
                         .file = g_ref_string_acquire(known->file),
                         .line = (guint)line,
                         .code = code,
                         .offset = (guint)MAX(offset, 0)};
    if (!walk->only_places)
        read_variables(walk, address, code, &frame);
    g_array_append_val(walk->frames, frame);
    return line >= 0;
}

/* The frames since the last anchor are run by the native frame that holds `anchor`. */
static void anchor_frames(Walk *walk, guint64 anchor)
{
    for (; walk->anchored < walk->frames->len; walk->anchored++)
        g_array_index(walk->frames, PythonFrame, walk->anchored).anchor = anchor;
}

/* The chain of records on the native stack must agree with the chain of frames. */
static gboolean leave_cframe(Walk *walk, guint64 next_frame)
{
    walk->cframe = heap_word(walk->heap, walk->cframe + walk->layout->cframe_previous);
    return (walk->cframe ? heap_word(walk->heap, walk->cframe + walk->layout->cframe_frame) : 0) ==
           next_frame;
}

/* A running thread may have left a generator since its chain was found, which cuts that frame's link. A
 * debugger stops in frames that do not count as running. */
static gboolean runs_with_no_caller(Heap *heap, guint64 frame)
{
    const guint64 instruction = frame + heap->layout->at.frame_instruction;
    const guint8 state = heap_byte(heap, instruction + STATE_AFTER);
    const gboolean runs = heap->layout->minor == 9 ? state : state == 0 || state == 2;
    return !heap_word(heap, frame + heap->layout->at.frame_previous) &&
           (runs || heap_word(heap, instruction - TRACER_BEFORE));
}

/* A page is not copied in an instant, so one reading may pair a cut link with the next run's state. */
static gboolean is_outermost(const Walk *walk, guint64 frame)
{
    g_auto(Heap) again;
    heap_init(&again, walk->heap->target, walk->layout);
    return runs_with_no_caller(walk->heap, frame) && runs_with_no_caller(&again, frame);
}

static gboolean follow_link(Walk *walk, guint64 frame, guint64 previous)
{
    const Layout *layout = walk->layout;
    if (layout->chain == CHAIN_OBJECTS)
        return add_frame(walk, frame) && (previous || is_outermost(walk, frame));
    const guint8 owner = heap_byte(walk->heap, frame + layout->at.frame_owner);
    if (layout->chain == CHAIN_ENTRY_FRAMES && owner >= OWNER_NATIVE) {
        anchor_frames(walk, frame);
        return TRUE;
    }
    if (!add_frame(walk, frame))
        return FALSE;
    if (layout->chain == CHAIN_ENTRY_FRAMES || !owner)
        return TRUE;
    anchor_frames(walk, walk->cframe);
    return leave_cframe(walk, previous);
}

static gboolean walk_chain(Walk *walk, guint64 state)
{
    const Layout *layout = walk->layout;
    guint64 frame = heap_word(walk->heap, state + layout->at.thread_frame);
    if (layout->has_cframes) {
        walk->cframe = frame;
        frame = heap_word(walk->heap, walk->cframe + layout->cframe_frame);
    }
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    while (frame && walk->frames->len < STACK_DEPTH_LIMIT) {
        const guint64 previous = heap_word(walk->heap, frame + layout->at.frame_previous);
        if (!g_hash_table_add(seen, GSIZE_TO_POINTER(frame)) || !follow_link(walk, frame, previous))
            return FALSE;
        frame = previous;
    }
    walk->cut |= frame != 0;
    return !walk->heap->failed &&
           (walk->cut || layout->chain == CHAIN_OBJECTS || walk->anchored == walk->frames->len);
}

/* ThreadState of every interpreter; the one that started Python is last. */
static GArray *list_states(const Python *python, Heap *heap)
{
    const Offsets *at = &python->layout.at;
    g_autoptr(GArray) interpreters = python_interpreters(python, heap);
    GArray *states = g_array_new(FALSE, FALSE, sizeof(ThreadState));
    for (guint i = 0; i < interpreters->len; i++) {
        guint64 next = heap_word(heap, g_array_index(interpreters, guint64, i) + at->interpreter_threads);
        for (; next && states->len < THREAD_LIMIT; next = heap_word(heap, next + at->thread_next)) {
            const ThreadState state = {next, heap_word(heap, next + at->thread_pthread),
                                       at->thread_tid ? heap_word(heap, next + at->thread_tid) : 0};
            g_array_append_val(states, state);
        }
    }
    return states;
}

/* CPython has a thread's id only from 3.11, and in a container not the one that the host sees. But the C
 * library keeps a thread's pthread_t just above its stack. Weaving checks the choice. */
static guint64 find_pthread(const GArray *states, pid_t tid, gboolean is_main, guint64 sp, gboolean *certain)
{
    guint64 nearest = 0;
    *certain = TRUE;
    for (guint i = 0; i < states->len; i++) {
        const ThreadState *state = &g_array_index(states, ThreadState, i);
        if (state->tid == (guint64)tid || (is_main && i == states->len - 1))
            return state->pthread;
        if (state->pthread > sp && (!nearest || state->pthread < nearest))
            nearest = state->pthread;
    }
    *certain = FALSE;
    return nearest;
}

/* A thread has a state in each interpreter that it has entered, and the newest interpreter comes first. */
static void read_states(PythonThread *thread, Heap *heap, const GArray *states, gboolean only_places)
{
    g_autoptr(GHashTable) codes = only_places ? g_hash_table_ref(thread->python->sampled_codes) : codes_new();
    Walk walk = {heap, heap->layout, thread->frames, codes, only_places};
    for (guint i = 0; i < states->len; i++) {
        const ThreadState *state = &g_array_index(states, ThreadState, i);
        if (state->pthread != thread->pthread)
            continue;
        heap->failed = FALSE;
        thread->torn |= !walk_chain(&walk, state->address);
        if (!thread->exception && !only_places)
            thread->exception = exception_describe(heap, state->address);
    }
    thread->cut = walk.cut;
    if (thread->torn)
        g_array_set_size(thread->frames, 0);
}

static void reverse(GArray *frames)
{
    for (guint i = 0; i < frames->len / 2; i++) {
        const PythonFrame inner = g_array_index(frames, PythonFrame, i);
        g_array_index(frames, PythonFrame, i) = g_array_index(frames, PythonFrame, frames->len - 1 - i);
        g_array_index(frames, PythonFrame, frames->len - 1 - i) = inner;
    }
}

static PythonThread *read_thread(Python *python, pid_t tid, gboolean is_main, guint64 sp,
                                 gboolean only_places)
{
    if (!python)
        return NULL;
    PythonThread *thread = g_atomic_rc_box_new0(PythonThread);
    thread->python = g_atomic_rc_box_acquire(python);
    thread->frames = g_array_new(FALSE, FALSE, sizeof(PythonFrame));
    g_array_set_clear_func(thread->frames, frame_clear);
    if (python->refusal)
        return thread;

    g_auto(Heap) heap;
    heap_init(&heap, python->target, &python->layout);
    g_autoptr(GArray) states = list_states(python, &heap);
    thread->pthread = find_pthread(states, tid, is_main, sp, &thread->certain);
    if (thread->pthread)
        read_states(thread, &heap, states, only_places);
    reverse(thread->frames);
    return thread;
}

PythonThread *python_read_thread(Python *python, pid_t tid, gboolean is_main, guint64 sp)
{
    return read_thread(python, tid, is_main, sp, FALSE);
}

PythonThread *python_sample_thread(Python *python, pid_t tid, gboolean is_main, guint64 sp)
{
    return read_thread(python, tid, is_main, sp, TRUE);
}

gboolean python_argument(const PythonThread *thread, const char *file, const char *function, guint position,
                         guint *value)
{
    for (guint i = 0; thread && i < thread->frames->len; i++) {
        const PythonFrame *frame = &g_array_index(thread->frames, PythonFrame, i);
        if (!g_str_equal(frame->function, function) || !g_str_has_suffix(frame->file, file) ||
            position >= frame->local_count)
            continue;
        g_auto(Heap) heap;
        heap_init(&heap, thread->python->target, &thread->python->layout);
        const guint64 number = heap_untag(frame->slots[position]);
        /* Its lowest digit follows the word that counts them. */
        *value = (guint)heap_int(&heap, number + heap.layout->at.object_size + WORD);
        return (heap_is_a(&heap, number, "int") || heap_is_a(&heap, number, "bool")) && !heap.failed;
    }
    return FALSE;
}

PythonThread *python_thread_ref(PythonThread *thread)
{
    return thread ? g_atomic_rc_box_acquire(thread) : NULL;
}

static void thread_clear(gpointer data)
{
    PythonThread *thread = data;
    g_array_unref(thread->frames);
    g_free(thread->exception);
    python_unref(thread->python);
}

void python_thread_unref(PythonThread *thread)
{
    if (thread)
        g_atomic_rc_box_release_full(thread, thread_clear);
}
