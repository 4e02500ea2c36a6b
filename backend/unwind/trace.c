#include "backend/unwind/trace.h"

#include "backend/unwind/python/python.h"

void trace_set_frames(Trace *trace, const Frame *frames, const FrameSite *sites, guint depth, gboolean cut)
{
    const guint excess = depth > STACK_DEPTH_LIMIT ? depth - STACK_DEPTH_LIMIT : 0;
    Stack *stack = stack_intern(frames + excess, depth - excess, cut || excess > 0);
    FrameSite *kept = g_memdup2(sites + excess, (depth - excess) * sizeof *sites);
    stack_unref(trace->stack);
    g_free(trace->sites);
    trace->stack = stack;
    trace->sites = kept;
}

Trace *trace_copy(const Trace *trace)
{
    Trace *copy = g_memdup2(trace, sizeof *trace);
    copy->stack = stack_ref(trace->stack);
    copy->sites = g_memdup2(trace->sites, trace->stack->depth * sizeof *trace->sites);
    copy->copy = g_bytes_ref(trace->copy);
    copy->python = python_thread_ref(trace->python);
    return copy;
}

void trace_free(Trace *trace)
{
    if (!trace)
        return;
    stack_unref(trace->stack);
    g_free(trace->sites);
    g_bytes_unref(trace->copy);
    python_thread_unref(trace->python);
    g_free(trace);
}
