/* One thread's unwound stack, with the raw material that a fingerprint or an interpreter needs. */
#pragma once

#include "backend/inspect/unwind/target.h"
#include "backend/model/stack.h"

enum {
    REGISTER_LIMIT = 33,
    SAVED_REGISTER_LIMIT = 12,
    SAVED_REGISTERS_ALL = (1 << SAVED_REGISTER_LIMIT) - 1,
};

/* General registers, by their DWARF numbers. */
typedef struct {
    guint64 values[REGISTER_LIMIT];
    guint64 known; /* a bit per register */
} Registers;

/* Where a frame lives. Inlined and Python frames share that of the native frame that holds them. */
typedef struct {
    guint64 pc;
    guint64 sp; /* its lowest address on the stack; its caller's sp is where it ends */
    guint64 saved[SAVED_REGISTER_LIMIT]; /* the callee-saved registers as restored in it, then zeros */
    guint64 saved_known;                 /* a bit for each of those */
} FrameSite;

/* One thread's Python frames at one moment; see python/python.h. */
typedef struct PythonThread PythonThread;

typedef struct {
    Stack *stack;
    FrameSite *sites;     /* one for each of stack->frames */
    Registers registers;  /* of the innermost frame */
    guint64 vector_hash;  /* of its floating-point registers; 0 if they were not read */
    guint64 copy_address; /* where `copy` was in the process */
    GBytes *copy;         /* the live part of the stack */
    PythonThread *python; /* an atomic GRcBox; NULL outside an interpreter */
    void (*release_python)(PythonThread *python);
} Trace;

/* Replaces the stack and the sites with copies of these, which may point into the old ones. Outermost first;
 * beyond STACK_DEPTH_LIMIT the outer frames are cut. A new trace starts as g_new0(Trace, 1). */
void trace_set_frames(Trace *trace, const Frame *frames, const FrameSite *sites, guint depth, gboolean cut);

/* FALSE unless all of it is in `copy`. */
gboolean trace_read_copy(const Trace *trace, guint64 address, void *buffer, gsize size);

/* Reads memory as it was when the trace was taken if that is in `copy`, and else as it is now. A thread that
 * has gone on has overwritten its inner frames. `trace` may be NULL. */
gboolean trace_read(const Trace *trace, Target *target, guint64 address, void *buffer, gsize size);

Trace *trace_copy(const Trace *trace);
void trace_free(Trace *trace);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trace, trace_free)
