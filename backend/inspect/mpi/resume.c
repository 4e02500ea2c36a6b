/* The loop that waits is in the outermost frame that keeps being returned to. */
#include "backend/inspect/mpi/resume.h"

#include "backend/inspect/unwind/callee.h"
#include "backend/inspect/unwind/processor.h"

#include <sys/syscall.h>

enum {
    QUIET_MICROSECONDS = 250, /* in which no further frame returns */
    TURN_MICROSECONDS = 2000,
    TRY_LIMIT = 4,
    STRAY_LIMIT = 8, /* stops at a frame's address that are not in that frame */
};

typedef enum {
    OUTCOME_AGAIN,
    OUTCOME_WAITS,
    OUTCOME_RETURNED,
    OUTCOME_FAILED,
} Outcome;

gboolean syscall_is_brief(glong syscall)
{
    static const glong calls[] = {
        SYS_nanosleep, SYS_clock_nanosleep, SYS_restart_syscall, SYS_sched_yield,
        SYS_ppoll,     SYS_pselect6,        SYS_epoll_pwait,
#ifdef SYS_poll
        SYS_poll,      SYS_select,          SYS_epoll_wait,
#endif
    };
    for (guint i = 0; i < G_N_ELEMENTS(calls); i++)
        if (syscall == calls[i])
            return TRUE;
    return syscall < 0;
}

void call_frames_read(const MpiLibrary *library, guint64 base, CallFrames *frames)
{
    const Registers registers = replica_registers(library->replica);
    g_autoptr(Trace) trace =
        unwinder_trace(library->unwinder, replica_memory(library->replica), &registers, 0, NULL);
    *frames = (CallFrames){.base = base};
    guint64 above = base;
    for (guint i = 0; i < trace->stack->depth && frames->depth < CALL_DEPTH_LIMIT; i++)
        if (trace->sites[i].sp < above) {
            frames->sites[frames->depth++] = trace->sites[i];
            above = trace->sites[i].sp;
        }
    if (frames->depth > 0 && !library_contains(library, frames->sites[0].pc))
        frames->depth = 0;
}

/* The outermost frame of the library, or 0. In a program that has it linked in, only a name tells. */
static guint find_entry(const MpiLibrary *library, const Trace *trace)
{
    const gboolean linked_in = !strstr(library_mapping(library)->path, ".so");
    for (guint i = 1; i < trace->stack->depth; i++)
        if (library_contains(library, trace->sites[i].pc) &&
            (!linked_in || g_str_has_prefix(trace->stack->frames[i].function, "MPI_")))
            return i;
    return 0;
}

static gboolean stands_at(const Replica *replica, const FrameSite *site)
{
    const Registers registers = replica_registers(replica);
    return registers.values[REGISTER_PC] == site->pc && registers.values[REGISTER_SP] == site->sp;
}

static ReplicaEvent run_to(Replica *replica, const FrameSite *site)
{
    replica_set_breakpoint(replica, site->pc);
    ReplicaEvent event = REPLICA_TRAPPED;
    for (guint i = 0; event == REPLICA_TRAPPED && (i == 0 || !stands_at(replica, site)); i++)
        event = i < STRAY_LIMIT ? replica_run(replica, TURN_MICROSECONDS) : REPLICA_EXPIRED;
    return event;
}

/* Runs until no more of these frames return, and says which was the last to be returned to. */
static ReplicaEvent run_outward(Replica *replica, const FrameSite *caller, const CallFrames *frames,
                                guint *reached)
{
    *reached = frames->depth;
    for (guint i = 0; i + 1 < frames->depth; i++)
        replica_set_breakpoint(replica, frames->sites[i].pc);
    for (guint strays = 0; strays < STRAY_LIMIT; strays++) {
        const ReplicaEvent event = replica_run(replica, QUIET_MICROSECONDS);
        if (event != REPLICA_TRAPPED || stands_at(replica, caller))
            return event;
        for (guint i = 0; i < *reached; i++)
            if (stands_at(replica, &frames->sites[i])) {
                *reached = i;
                strays = 0;
            }
        for (guint i = *reached; i < frames->depth; i++)
            replica_clear_breakpoint(replica, frames->sites[i].pc);
    }
    return REPLICA_EXPIRED;
}

static Outcome try_once(const MpiLibrary *library, const FrameSite *caller)
{
    Replica *replica = library->replica;
    CallFrames frames;
    call_frames_read(library, caller->sp, &frames);
    replica_set_breakpoint(replica, caller->pc);
    guint reached = 0;
    ReplicaEvent event = run_outward(replica, caller, &frames, &reached);
    replica_clear_breakpoints(replica);
    if (event == REPLICA_EXPIRED && reached < frames.depth) {
        replica_set_breakpoint(replica, caller->pc);
        event = run_to(replica, &frames.sites[reached]);
        replica_clear_breakpoints(replica);
    }
    if (event == REPLICA_TRAPPED)
        return stands_at(replica, caller) ? OUTCOME_RETURNED : OUTCOME_WAITS;
    return event == REPLICA_EXPIRED   ? OUTCOME_AGAIN
           : event == REPLICA_BLOCKED ? OUTCOME_WAITS
                                      : OUTCOME_FAILED;
}

/* A function's form for large counts has the same name on a stack. The one that starts last before `pc` is
 * meant. */
static guint64 entry_by_name(const MpiLibrary *library, const char *name, guint64 pc)
{
    g_autofree char *large_name = g_strconcat(name, "_c", NULL);
    const guint64 plain = library_function(library, "P", name);
    const guint64 large = library_function(library, "P", large_name);
    return large && pc - large < pc - plain ? large : plain;
}

static void name_call(const MpiLibrary *library, const Trace *trace, guint entry, BlockedCall *call)
{
    const Frame *named = trace->stack->call;
    if (!named || !g_str_has_prefix(named->function, "MPI_"))
        return;
    call->name = g_intern_string(named->function);
    call->entry = entry ? callee_before(library->original, trace->sites[entry - 1].pc) : 0;
    if (!library_contains(library, call->entry))
        call->entry = entry_by_name(library, call->name, trace->sites[entry].pc);
}

gboolean resume_call(MpiLibrary *library, const Trace *trace, glong syscall, BlockedCall *call)
{
    const guint entry = find_entry(library, trace);
    *call = (BlockedCall){0};
    name_call(library, trace, entry, call);
    if (!entry)
        return TRUE;
    const FrameSite *caller = &trace->sites[entry - 1];
    Outcome outcome = syscall_is_brief(syscall) ? OUTCOME_AGAIN : OUTCOME_WAITS;
    for (guint i = 0; outcome == OUTCOME_AGAIN && i < TRY_LIMIT; i++)
        outcome = try_once(library, caller);
    if (outcome == OUTCOME_WAITS)
        call_frames_read(library, caller->sp, &call->frames);
    else if (outcome != OUTCOME_RETURNED)
        replica_restore(library->replica);
    return outcome == OUTCOME_WAITS || outcome == OUTCOME_RETURNED;
}
