#include "backend/judge/position.h"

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

static void place_outside_calls(Position *position, const Stack *stack, int user, gboolean blocked)
{
    const int innermost = (int)stack->depth - 1;
    const Habit last = call_habit(&stack->frames[innermost]);
    const gboolean dozing = find_habit(stack, user + 1, HABIT_SLEEP) >= 0;
    if (blocked || dozing || last == HABIT_YIELD || last == HABIT_TEAM) {
        position->kind = POSITION_BLOCKED;
        position->habit = find_habit(stack, user + 1, HABIT_TEAM) >= 0 ? HABIT_TEAM
                          : dozing                                     ? HABIT_SLEEP
                                                                       : last;
        position->anchor = user >= 0 ? user : innermost_interpreter(stack);
    } else {
        position->kind = find_habit(stack, user + 1, HABIT_CLOCK) >= 0 ? POSITION_CLOCK : POSITION_RUNNING;
        position->anchor = innermost;
    }
}

Position position_of(const Stack *stack, gboolean blocked)
{
    Position position = {.anchor = -1};
    if (!stack || !stack->depth)
        return position;
    position.own = stack->user != NULL;
    position.helper = is_helper(stack);
    const int call = index_of(stack, stack->call);
    const int callback = stack->call ? find_callback(stack) : -1;
    const int gpu = position.helper ? -1 : find_habit(stack, 0, HABIT_GPU);
    const CallKind kind = stack->call ? call_kind(stack->call) : CALL_NONE;
    if (gpu >= 0) {
        position.kind = POSITION_CALL;
        position.habit = HABIT_GPU;
        position.anchor = (call >= 0 ? MIN(call, gpu) : gpu) - 1;
    } else if (kind == CALL_CLOCK) {
        position.kind = POSITION_CLOCK;
        position.anchor = call - 1;
    } else if (call >= 0 && callback < 0) {
        position.kind = kind == CALL_POLL ? POSITION_POLL : POSITION_CALL;
        position.habit = call_habit(&stack->frames[stack->depth - 1]);
        position.anchor = call - 1;
    } else {
        position.callback = callback >= 0;
        place_outside_calls(&position, stack, position.callback ? callback : index_of(stack, stack->user),
                            blocked);
    }
    position.python = position.anchor >= 0 && stack->frames[position.anchor].flags & FRAME_PYTHON;
    return position;
}

gboolean position_is_in_call(const Position *position)
{
    return position->kind == POSITION_CALL || position->kind == POSITION_POLL;
}
