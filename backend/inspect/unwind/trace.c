#include "backend/inspect/unwind/trace.h"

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

gboolean trace_read_copy(const Trace *trace, guint64 address, void *buffer, gsize size)
{
    gsize copied = 0;
    const void *copy = g_bytes_get_data(trace->copy, &copied);
    return memory_read_copy(copy, trace->copy_address, copied, address, buffer, size);
}

gboolean trace_read(const Trace *trace, Target *target, guint64 address, void *buffer, gsize size)
{
    return (trace && trace_read_copy(trace, address, buffer, size)) ||
           target->read(target, address, buffer, size);
}

Trace *trace_copy(const Trace *trace)
{
    Trace *copy = g_memdup2(trace, sizeof *trace);
    copy->stack = stack_ref(trace->stack);
    copy->sites = g_memdup2(trace->sites, trace->stack->depth * sizeof *trace->sites);
    copy->copy = g_bytes_ref(trace->copy);
    copy->python = trace->python ? g_atomic_rc_box_acquire(trace->python) : NULL;
    return copy;
}

void trace_free(Trace *trace)
{
    if (!trace)
        return;
    stack_unref(trace->stack);
    g_free(trace->sites);
    g_bytes_unref(trace->copy);
    if (trace->python)
        trace->release_python(trace->python);
    g_free(trace);
}
