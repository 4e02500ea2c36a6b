/* CPython's frames, read from outside the process and woven into a thread's native stack. */
#pragma once

#include "backend/inspect/unwind/unwinder.h"

#include <sys/types.h>

/* The interpreter in one target. */
typedef struct Python Python;

/* NULL if the target holds no interpreter. The target must outlive the result. */
Python *python_find(Unwinder *unwinder, Target *target);
void python_unref(Python *python);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Python, python_unref)

/* Notes who holds the GIL, once for all the threads that are read next. Accepts NULL. */
void python_begin_look(Python *python);

/* Call it while the thread, whose stack pointer is `sp`, cannot run. Gives NULL for a NULL `python`. */
PythonThread *python_read_thread(Python *python, pid_t tid, gboolean is_main, guint64 sp);

/* The same without variables or exception, and so fit only for weaving. It is cheap when done often, but only
 * one of the caller's threads may do it at a time. */
PythonThread *python_sample_thread(Python *python, pid_t tid, gboolean is_main, guint64 sp);

/* Both accept NULL. */
PythonThread *python_thread_ref(PythonThread *thread);
void python_thread_unref(PythonThread *thread);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PythonThread, python_thread_unref)

/* Adds the frames to the same thread's trace of the same moment. If they cannot be trusted, it leaves the
 * trace alone and returns a note that says why, which lasts as long as the Python. Accepts a NULL thread. */
const char *python_weave(PythonThread *thread, Trace *trace);

/* The bool, or whole number below 2^30, that the outermost call of `function`, in a file whose path ends in
 * `file`, has as its argument at `position`. The thread may run meanwhile, and may be NULL. */
gboolean python_argument(const PythonThread *thread, const char *file, const char *function, guint position,
                         guint *value);

/* For frames that were read a moment after the trace. Where the two no longer fit, the frames replace it.
 * FALSE if the thread runs Python and they could not be read. Accepts a NULL thread. */
gboolean python_weave_loosely(const PythonThread *thread, Trace *trace);

/* As of the last python_begin_look. Accepts a NULL `python`. */
gboolean python_holds_gil(const Python *python, const Trace *trace);

/* A hash of the variables in the thread's frames and modules, and of the objects near them, as they are now.
 * It leaves out where the thread is and how the standard library waits, so a loop that only polls keeps its
 * hash. 0 for a thread without Python frames. */
guint64 python_fingerprint(const Trace *trace);

/* Whether the innermost loop that the thread is in, outside the standard library, reads the clock or calls
 * something that does. Such a loop may end by itself, though no variable changes. */
gboolean python_loop_reads_clock(const Trace *trace);
