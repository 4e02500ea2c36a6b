/* Reads of /proc that can block for ever, made on other threads so that one stuck process costs only itself.
 */
#pragma once

#include <glib.h>
#include <sys/types.h>

typedef struct Fetch Fetch;

/* Begins to read what proc_read would. */
Fetch *fetch_start(pid_t pid, pid_t tid, const char *name);

/* The same for a small regular file, by the path that the process would use. */
Fetch *fetch_start_file(pid_t pid, const char *path);

/* Returns once every fetch has ended or is blocked in the kernel. */
void fetch_settle(void);

gboolean fetch_done(const Fetch *fetch);

/* NULL if it failed or has not ended. `length` may be NULL. */
const char *fetch_bytes(const Fetch *fetch, gsize *length);

/* The words of `cmdline` or `environ`; none where fetch_bytes gives NULL. The caller frees. */
GStrv fetch_words(const Fetch *fetch);

/* Abandons it if it has not ended. Accepts NULL. */
void fetch_free(Fetch *fetch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Fetch, fetch_free)
