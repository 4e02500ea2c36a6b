/* Finds the processes whose memory cannot be read without hanging, because a thread in D state has locked it.
 */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* A thread that reads from processes in turn, and can be left behind. */
typedef struct MemoryProbe MemoryProbe;

/* Returns how many of the processes answered. If fewer than `count`, the next one hangs, and `*stuck` is set
 * to the probe that waits for it. Past `deadline`, on the monotonic clock, it is quicker to give up. */
guint memory_probe_run(const pid_t *pids, guint count, gint64 deadline, MemoryProbe **stuck);

gboolean memory_probe_is_stuck(MemoryProbe *probe);
void memory_probe_unref(MemoryProbe *probe);
