/* Starts other programs. Safe from any thread. */
#pragma once

#include "rmgr/io.h"

#include <sys/types.h>

enum {
    SUBPROCESS_STREAMS = 3,
    SUBPROCESS_NO_INPUT = -1, /* as a stream */
    SUBPROCESS_RUNNING = -1,  /* as a status */
};

typedef struct {
    const char *const *argv; /* argv[0] is looked up in PATH */
    GStrv environment;       /* NULL for ranktop's own, as for the next two */
    const char *directory;
    const int *streams; /* its input, output and errors; it gets no other descriptor */
    gboolean detached;  /* it leads a session with no terminal, and inherits no ignored signal */
    int orphan_signal;  /* what it gets when the thread that started it ends, or 0 */
} Subprocess;

/* Its pid, which the caller reaps; or 0 with an error. It can block on a stalled PATH. */
pid_t subprocess_start(const Subprocess *subprocess, GError **error);

/* The exit code, or 128 + the signal. `options` are waitpid's; WNOHANG may give SUBPROCESS_RUNNING. */
int subprocess_reap(pid_t pid, int options);

/* As Io.run. The command is killed, with its children, after `timeout` seconds. */
CommandResult *subprocess_run(const CommandRequest *request, double timeout, GError **error);
