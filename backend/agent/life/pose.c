#include "backend/agent/life/pose.h"

#include "backend/system/proc.h"
#include "backend/inspect/unwind/processor.h"

#include <signal.h>

static int index_of(const Stack *stack, const Frame *frame)
{
    return frame ? (int)(frame - stack->frames) : -1;
}

/* The innermost of the program's own frames inside the call, as in a user-defined reduction; or -1. */
static int find_callback(const Stack *stack)
{
    const Frame *user = stack->user;
    if (!user || stack->call->flags & FRAME_PYTHON)
        return -1;
    for (const Frame *frame = stack->frames + stack->depth - 1; frame > stack->call; frame--) {
        const gboolean same_module =
            g_strcmp0(frame->module, user->module) == 0 && g_strcmp0(frame->module, stack->call->module) != 0;
        if ((frame->flags & FRAME_PYTHON || same_module) && call_plain_role(frame) == ROLE_USER)
            return index_of(stack, frame);
    }
    return -1;
}

static int find_habit(const Stack *stack, int from, Habit habit)
{
    for (int i = from; i < (int)stack->depth; i++)
        if (call_habit(&stack->frames[i]) == habit)
            return i;
    return -1;
}

static int innermost_interpreter(const Stack *stack)
{
    int index = (int)stack->depth - 1;
    while (index >= 0 && stack->frames[index].role != ROLE_INTERPRETER)
        index--;
    return index;
}

static gboolean is_helper(const Stack *stack)
{
    for (guint i = 0; !stack->user && i < stack->depth; i++)
        if (call_library(stack->frames[i].module) != LIBRARY_OTHER)
            return TRUE;
    return FALSE;
}

static void pose_outside_calls(Pose *pose, const Stack *stack, int user)
{
    const int innermost = (int)stack->depth - 1;
    const Habit last = call_habit(&stack->frames[innermost]);
    const gboolean blocked = pose->thread->syscall >= 0;
    const gboolean dozing = find_habit(stack, user + 1, HABIT_SLEEP) >= 0;
    if (blocked || dozing || last == HABIT_YIELD || last == HABIT_TEAM) {
        pose->kind = POSE_PARKED;
        pose->habit = find_habit(stack, user + 1, HABIT_TEAM) >= 0 ? HABIT_TEAM : dozing ? HABIT_SLEEP : last;
        pose->anchor = user >= 0 ? user : innermost_interpreter(stack);
    } else {
        pose->kind = find_habit(stack, user + 1, HABIT_CLOCK) >= 0 ? POSE_CLOCK : POSE_RUNNING;
        pose->anchor = innermost;
    }
}

Pose pose_of(const ThreadCapture *thread)
{
    Pose pose = {.thread = thread, .anchor = -1};
    const Stack *stack = thread->trace ? thread->trace->stack : NULL;
    if (!stack || !stack->depth)
        return pose;
    pose.own = stack->user != NULL;
    pose.helper = is_helper(stack);
    const int call = index_of(stack, stack->call);
    const int callback = stack->call ? find_callback(stack) : -1;
    const int gpu = pose.helper ? -1 : find_habit(stack, 0, HABIT_GPU);
    const CallKind kind = stack->call ? call_kind(stack->call) : CALL_NONE;
    if (gpu >= 0) {
        pose.kind = POSE_CALL;
        pose.habit = HABIT_GPU;
        pose.anchor = (call >= 0 ? MIN(call, gpu) : gpu) - 1;
    } else if (kind == CALL_CLOCK) {
        pose.kind = POSE_CLOCK;
        pose.anchor = call - 1;
    } else if (call >= 0 && callback < 0) {
        pose.kind = kind == CALL_POLL ? POSE_POLL : POSE_CALL;
        pose.habit = call_habit(&stack->frames[stack->depth - 1]);
        pose.anchor = call - 1;
    } else {
        pose.callback = callback >= 0;
        pose_outside_calls(&pose, stack, pose.callback ? callback : index_of(stack, stack->user));
    }
    return pose;
}

static guint64 bit_of(int signal)
{
    return G_GUINT64_CONSTANT(1) << (signal - 1);
}

/* The kernel blocks a signal while its handler runs, along with any others that the handler's mask names. */
static gboolean handles_fatal_signal(const SignalFrame *frame, pid_t pid, pid_t tid)
{
    const guint64 fatal =
        bit_of(SIGSEGV) | bit_of(SIGBUS) | bit_of(SIGFPE) | bit_of(SIGILL) | bit_of(SIGABRT);
    if (frame->number)
        return (bit_of(frame->number) & fatal) != 0;
    g_autofree char *status = proc_read(pid, tid, "status", NULL);
    g_autofree char *blocked = proc_field(status, "SigBlk");
    const guint64 added = blocked ? g_ascii_strtoull(blocked, NULL, 16) & ~frame->blocked : 0;
    return added & fatal && (frame->faulted || !(added & ~fatal));
}

gboolean pose_has_crashed(const Pose *pose, pid_t pid)
{
    const Trace *trace = pose->kind == POSE_UNREAD ? NULL : pose->thread->trace;
    gboolean aborted = FALSE;
    for (guint i = 0; trace && i < trace->stack->depth; i++) {
        const Frame *frame = &trace->stack->frames[i];
        aborted |= g_str_has_suffix(frame->function, "abort") && frame->role != ROLE_USER;
        if (!(frame->flags & FRAME_SIGNAL))
            continue;
        const SignalFrame saved = processor_read_signal_frame(trace, trace->sites[i].sp);
        if (aborted || handles_fatal_signal(&saved, pid, pose->thread->tid))
            return TRUE;
    }
    return FALSE;
}

char *pose_place(const Pose *pose)
{
    const Stack *stack = pose->kind == POSE_UNREAD ? NULL : pose->thread->trace->stack;
    if (!stack || !stack->user)
        return g_strdup("");
    g_autofree char *place = frame_place(stack->user);
    return g_strdup_printf(" in %s%s%s%s%s", stack->call ? stack->call->function : "",
                           stack->call ? ", called from " : "", stack->user->function, *place ? ", " : "",
                           place);
}
