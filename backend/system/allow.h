/* The owner's opt-in to being traced, for kernels on which Yama restricts ptrace. */
#pragma once

#include <glib.h>

/* Opts in this process, across its exec, and through its environment all that it starts. */
gboolean allow_tracing(GError **error);

/* Why that will not be enough on this kernel, or NULL. Static. */
const char *allow_futility(void);
