/* Lets the copy of a thread run on until it is plain what it waits for, and the library is fit to be asked.
 */
#pragma once

#include "backend/inspect/mpi/library.h"

/* A call that does not return. */
typedef struct {
    const char *name;  /* interned, as "MPI_Recv"; NULL if the thread is in none */
    guint64 entry;     /* of the function that was called */
    CallFrames frames; /* down to the loop that waits; none if that was not found */
} BlockedCall;

/* Fills `frames` with those inside the one whose stack pointer is `base`, where the replica now stands. */
void call_frames_read(const MpiLibrary *library, guint64 base, CallFrames *frames);

/* From where `trace` shows it, in system call `syscall` or -1. The replica is left in the loop that waits,
 * just after the call's return, or as it was. FALSE in the last case, if it is inside the library. */
gboolean resume_call(MpiLibrary *library, const Trace *trace, glong syscall, BlockedCall *call);

/* Whether a thread in this system call, or -1, will go on by itself. */
gboolean syscall_is_brief(glong syscall);
