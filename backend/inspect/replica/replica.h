/* Runs a live process's code on a private copy of it, in a sealed process that can touch nothing else. The
 * original is only read. See docs/queues.md.
 *
 * A replica has one thread. No system call of the job's is made: sleeps end at once, nothing ever arrives,
 * and a wait for another thread stops it as REPLICA_BLOCKED. All that it gives back is the job's word. */
#pragma once

#include "backend/guest/replica/messages.h"
#include "backend/inspect/replica/forecast.h"
#include "backend/inspect/replica/moment.h"
#include "backend/inspect/unwind/trace.h"

enum {
    REPLICA_ARGUMENT_LIMIT = 12,
    REPLICA_CALL_MICROSECONDS = 50 * 1000, /* of processor time, for replica_call */
};

typedef struct Replica Replica;

/* For process `pid`, whose memory `original` is. That must outlive it, as must `forecast`, which it follows
 * and in the end replaces. After `deadline`, on the monotonic clock, every run ends as REPLICA_CRASHED. */
Replica *replica_new(Target *original, pid_t pid, Forecast *forecast, gint64 deadline, GError **error);
void replica_free(Replica *replica); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Replica, replica_free)

/* Why it can run no more; or NULL. */
const char *replica_failure(const Replica *replica);

/* For the next capture of thread `tid` to fill in. It names the pages that were needed so far, so that they
 * will fit the registers. Valid until the next call. */
Moment *replica_next_moment(Replica *replica, pid_t tid);

/* Starts afresh as that capture found the thread, which was in system call `syscall`, or -1; and saves that.
 */
void replica_begin(Replica *replica, const Trace *trace, glong syscall);

/* The copy. Its mappings are the original's. */
Target *replica_memory(Replica *replica);
gboolean replica_write(Replica *replica, guint64 address, const void *bytes, gsize size);

/* Zero if it is unreadable. */
guint64 replica_word(Replica *replica, guint64 address);
gint32 replica_int(Replica *replica, guint64 address);

/* Whether there is writable memory at this address, by the mappings alone. */
gboolean replica_is_data(const Replica *replica, guint64 address);

/* The thread pointer, which is also the pthread_t; and whether an address is that of any thread. */
guint64 replica_thread(const Replica *replica);
gboolean replica_is_thread(Replica *replica, guint64 address);

/* The guint64 addresses of the pages that it has used since it was made. The caller frees. */
GArray *replica_used_pages(const Replica *replica);

/* Room in the copy that is all zeros after replica_restore. It costs nothing until it is touched. */
guint64 replica_scratch(const Replica *replica);
guint64 replica_large_scratch(const Replica *replica, guint which); /* 0 or 1; 256 MB each */

/* Remembers the memory and registers, and goes back to them. */
void replica_save(Replica *replica);
void replica_restore(Replica *replica);

/* Makes a function return 0 at once, for the rest of the replica's life. */
void replica_disable(Replica *replica, guint64 function);

/* Makes it end the run as REPLICA_CRASHED instead. */
void replica_forbid(Replica *replica, guint64 function);

/* A run stops as REPLICA_TRAPPED before the instruction at a breakpoint, unless it starts there. */
void replica_set_breakpoint(Replica *replica, guint64 address);
void replica_clear_breakpoint(Replica *replica, guint64 address);
void replica_clear_breakpoints(Replica *replica);

/* Runs on, for at most that much processor time since the last page that had to be fetched. */
ReplicaEvent replica_run(Replica *replica, guint microseconds);

/* Ends runs as REPLICA_CRASHED once they have fetched that many more pages. G_MAXUINT lifts the limit. */
void replica_limit_fetches(Replica *replica, guint count);

Registers replica_registers(const Replica *replica);

/* At a function's first instruction: one of its first six arguments, and where it will return to. */
guint64 replica_argument(const Replica *replica, guint index);
guint64 replica_return_address(Replica *replica);

/* Makes the next run call a function with integers or pointers, on a spare stack. The caller's stack pointer
 * there is returned; it is aligned as `like` is. */
guint64 replica_prepare_call(Replica *replica, guint64 function, const guint64 *arguments, guint count,
                             guint64 like);

/* Calls it. FALSE unless it returned. */
gboolean replica_call(Replica *replica, guint64 function, const guint64 *arguments, guint count,
                      guint64 *result);
