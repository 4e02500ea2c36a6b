#include "backend/model/time_kind.h"

#include "backend/model/calls.h"

const char *time_kind_name(TimeKind kind)
{
    static const char *const names[TIME_KIND_COUNT] = {"compute", "communication", "io", "idle"};
    return names[kind];
}

static gboolean communicates(const Frame *frame)
{
    const Library library = call_library(frame->module);
    return library == LIBRARY_MPI || library == LIBRARY_NETWORK ||
           g_str_has_prefix(frame->function, "gloo::");
}

static gboolean is_c_library(const Frame *frame)
{
    return frame->module &&
           (g_str_has_prefix(frame->module, "libc.") || g_str_has_prefix(frame->module, "libc-") ||
            g_str_has_prefix(frame->module, "libpthread"));
}

/* A team's run-time is also on the stack of the work that it hands out, so only the innermost code counts. */
static gboolean spins(const Frame *frames, guint first, guint depth)
{
    for (guint i = depth; i-- > first;) {
        const Habit habit = call_habit(&frames[i]);
        if (habit == HABIT_SLEEP || habit == HABIT_YIELD || habit == HABIT_TEAM || habit == HABIT_GPU)
            return TRUE;
        if (habit != HABIT_CLOCK && !is_c_library(&frames[i]))
            break;
    }
    return FALSE;
}

TimeKind time_kind_of_frames(const Frame *frames, guint depth)
{
    guint first = 0; /* of those that the program's own code has called */
    for (guint i = 0; i < depth; i++) {
        if (frames[i].role == ROLE_CALL) {
            const CallKind call = call_kind(&frames[i]);
            return call == CALL_FILE ? TIME_IO : call == CALL_CLOCK ? TIME_COMPUTE : TIME_COMMUNICATION;
        }
        first = frames[i].role == ROLE_USER ? i + 1 : first;
    }
    for (guint i = first; i < depth; i++) {
        if (communicates(&frames[i]))
            return TIME_COMMUNICATION;
        if (call_does_io(&frames[i]))
            return TIME_IO;
    }
    return spins(frames, first, depth) ? TIME_IDLE : TIME_COMPUTE;
}
