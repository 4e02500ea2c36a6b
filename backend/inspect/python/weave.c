/* Puts each Python frame after the native frame that runs it, or none if the two stacks disagree. */
#include "backend/inspect/python/interpreter.h"

static const char torn_note[] = "no Python frames: the interpreter's state was changing or could not be read";

static gboolean is_evaluator(const Frame *frame)
{
    return g_str_has_prefix(frame->function, "_PyEval_EvalFrameDefault");
}

/* The index after the native frame at `index` and the functions inlined into it. */
static guint end_of_frame(const Trace *trace, guint index)
{
    do
        index++;
    while (index < trace->stack->depth && (trace->stack->frames[index].flags & FRAME_INLINED));
    return index;
}

/* The ends (guint) of the native frames that run bytecode, outermost first. */
static GArray *find_evaluators(const Trace *trace)
{
    GArray *ends = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint i = 0; i < trace->stack->depth;) {
        gboolean evaluates = FALSE;
        const guint end = end_of_frame(trace, i);
        for (; i < end; i++)
            evaluates |= is_evaluator(&trace->stack->frames[i]);
        if (evaluates)
            g_array_append_val(ends, end);
    }
    return ends;
}

/* In a stripped interpreter, the rarely run part of the evaluator has no name. */
static guint count_nameless(const Stack *stack)
{
    guint count = 0;
    for (guint i = 0; i < stack->depth; i++)
        count += stack->frames[i].role != ROLE_USER && g_str_equal(frame_symbol(&stack->frames[i]), "??");
    return count;
}

/* Each frame has an evaluator of its own. The innermost evaluator may be between frames. */
static gboolean place_by_count(const PythonThread *thread, const Trace *trace, const GArray *evaluators,
                               guint *places)
{
    const guint count = thread->frames->len;
    const gboolean cut = trace->stack->cut || thread->cut;
    if (evaluators->len == 0 && !thread->certain)
        return FALSE;
    if (!cut && (evaluators->len > count + 1 || count > evaluators->len + count_nameless(trace->stack)))
        return FALSE;
    guint outside = 0;
    while (!cut && outside < trace->stack->depth && trace->stack->frames[outside].role != ROLE_INTERPRETER)
        outside++;
    for (guint i = 0; i < count; i++) {
        const gint64 evaluator =
            cut ? (gint64)evaluators->len - count + i : MIN(i, (gint64)evaluators->len - 1);
        places[i] = evaluator < 0 ? outside : g_array_index(evaluators, guint, evaluator);
    }
    return TRUE;
}

static gboolean frame_holds(const Trace *trace, guint index, guint64 address)
{
    return index > 0 && !(trace->stack->frames[index].flags & FRAME_SIGNAL) &&
           trace->sites[index].sp <= address && address < trace->sites[index - 1].sp;
}

static gboolean lies_beyond_cut(const PythonThread *thread, const Trace *trace, guint64 anchor)
{
    return anchor ? trace->stack->cut && anchor >= trace->sites[0].sp : thread->cut;
}

static gboolean place_by_anchor(const PythonThread *thread, const Trace *trace, guint *places)
{
    guint index = 0;
    for (guint i = 0; i < thread->frames->len; i++) {
        const guint64 anchor = g_array_index(thread->frames, PythonFrame, i).anchor;
        if (index == 0 && lies_beyond_cut(thread, trace, anchor))
            continue;
        while (index < trace->stack->depth && !frame_holds(trace, index, anchor))
            index++;
        if (index == trace->stack->depth)
            return FALSE;
        places[i] = end_of_frame(trace, index);
    }
    return index > 0 || thread->certain;
}

/* The frames of a recursion too deep to follow to its anchor belong to the evaluator above the next known. */
static void place_deep_recursion(const PythonThread *thread, const GArray *evaluators, guint *places)
{
    guint loose = 0;
    while (loose < thread->frames->len && !g_array_index(thread->frames, PythonFrame, loose).anchor)
        loose++;
    const guint limit = loose < thread->frames->len ? places[loose] : G_MAXUINT;
    guint place = 0;
    for (guint i = 0; i < evaluators->len && g_array_index(evaluators, guint, i) < limit; i++)
        place = g_array_index(evaluators, guint, i);
    for (guint i = 0; i < loose; i++)
        places[i] = place;
}

static gboolean place(const PythonThread *thread, const Trace *trace, const GArray *evaluators, guint *places)
{
    if (thread->python->layout.chain == CHAIN_OBJECTS)
        return place_by_count(thread, trace, evaluators, places);
    if (!place_by_anchor(thread, trace, places))
        return FALSE;
    place_deep_recursion(thread, evaluators, places);
    return TRUE;
}

/* `places` has, for each Python frame, how many native frames come before it. */
static void merge(const PythonThread *thread, Trace *trace, const guint *places)
{
    const Stack *native = trace->stack;
    const guint depth = native->depth + thread->frames->len;
    g_autofree Frame *frames = g_new(Frame, depth);
    g_autofree FrameSite *sites = g_new(FrameSite, depth);
    for (guint natives = 0, pythons = 0, i = 0; i < depth; i++) {
        if (pythons < thread->frames->len && places[pythons] <= natives) {
            const PythonFrame *frame = &g_array_index(thread->frames, PythonFrame, pythons++);
            frames[i] = (Frame){frame->function, frame->file, NULL, frame->line, FRAME_PYTHON};
            sites[i] = trace->sites[natives ? natives - 1 : 0];
        } else {
            frames[i] = native->frames[natives];
            sites[i] = trace->sites[natives++];
        }
    }
    trace_set_frames(trace, frames, sites, depth, native->cut || thread->cut);
    if (thread->exception) {
        g_autoptr(Stack) plain = trace->stack;
        trace->stack = stack_intern_handling(plain->frames, plain->depth, plain->cut, thread->exception);
    }
}

static gboolean weave(const PythonThread *thread, Trace *trace, const GArray *evaluators)
{
    g_autofree guint *places = g_new0(guint, thread->frames->len);
    const gboolean fits =
        thread->frames->len && trace->stack->depth && place(thread, trace, evaluators, places);
    if (fits)
        merge(thread, trace, places);
    return fits;
}

gboolean python_weave_loosely(const PythonThread *thread, Trace *trace)
{
    g_autoptr(GArray) evaluators = thread && !thread->python->refusal ? find_evaluators(trace) : NULL;
    if (!evaluators || weave(thread, trace, evaluators))
        return TRUE;
    if (!thread->certain || thread->frames->len == 0)
        return evaluators->len == 0;
    g_autofree guint *places = g_new0(guint, thread->frames->len);
    trace_set_frames(trace, &(Frame){.function = "_start"}, trace->sites, 1, FALSE);
    merge(thread, trace, places);
    return TRUE;
}

const char *python_weave(PythonThread *thread, Trace *trace)
{
    if (!thread)
        return NULL;
    trace->python = python_thread_ref(thread);
    trace->release_python = python_thread_unref;
    if (thread->python->refusal)
        return thread->python->refusal;
    g_autoptr(GArray) evaluators = find_evaluators(trace);
    if (weave(thread, trace, evaluators))
        return NULL;
    const gboolean lost =
        evaluators->len > 0 || (thread->certain && (thread->torn || thread->frames->len > 0));
    g_array_set_size(thread->frames, 0);
    thread->pthread = thread->certain ? thread->pthread : 0;
    return lost ? torn_note : NULL;
}
