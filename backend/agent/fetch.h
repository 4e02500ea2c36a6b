/* Reads of /proc that can block for ever, made on other threads so that one stuck process costs only itself.
 * Wait for them with errands_settle. */
#pragma once

#include "backend/system/errand.h"

#include <sys/types.h>

/* Begins to read what proc_read would. */
Errand *fetch_start(pid_t pid, pid_t tid, const char *name);

/* The same for a small regular file, by the path that the process would use. */
Errand *fetch_start_file(pid_t pid, const char *path);

/* NULL if it failed or has not ended. `length` may be NULL. */
const char *fetch_bytes(const Errand *fetch, gsize *length);

/* The words of `cmdline` or `environ`; none where fetch_bytes gives NULL. The caller frees. */
GStrv fetch_words(const Errand *fetch);
