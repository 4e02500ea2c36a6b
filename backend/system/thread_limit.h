/* Login nodes limit a user's processes and threads, and GLib aborts when it cannot start a thread. */
#pragma once

#define THREAD_LIMIT_CURE "the limit on your processes (ulimit -u) is reached; end some, or raise it"

/* Makes that an error message and exit code 1. `before` runs first, on any thread, and may be NULL. */
void thread_limit_explain(void (*before)(void));

/* The same, for a caller that cannot go on without a thread. */
_Noreturn void thread_limit_exit(void);

/* The same in a program's first seconds. Later it returns: a brief shortage must not end a long watch. */
void thread_limit_reached(void);
