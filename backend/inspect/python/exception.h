/* The exception that a thread is handling, in an `except` or `finally` block or on leaving a `with`. */
#pragma once

#include "backend/inspect/python/heap.h"

/* "ValueError raised in check, train.py:18" for the thread state at `state`, or NULL. It never holds the
 * message, which is the program's data. The caller frees. */
char *exception_describe(Heap *heap, guint64 state);
