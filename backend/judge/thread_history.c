#include "backend/judge/thread_history.h"

enum {
    TURNS_OF_A_LOOK = 2,    /* one to stop, and one to go on */
    LOOKS_A_SECOND = 20,    /* by all who may be looking */
    NOVEL_STREAK = 3,       /* a loop with few states soon runs out of new ones */
    CIRCLING_STREAK = 16,   /* a longer loop has one for each of its instructions */
    FAIR_TURN = 200 * 1000, /* nanoseconds, as are the next */
    WORK_PER_TURN = 2 * 1000 * 1000,
    COSTLIEST_LOOK = 20 * 1000 * 1000,
    QUICK_DOZE = 10 * 1000 * 1000,
    FASTEST_TURN = 3,
    SLOWEST_TURN = 50000,
};

static gint64 number(const ThreadHistory *thread, Fact fact)
{
    return observation_number(thread->seen, fact);
}

void thread_history_see(ThreadHistory *thread, Observation *seen)
{
    const char *state = observation_text(seen, FACT_STATE);
    thread->seen = seen;
    thread->state = (char)(state ? state[0] : '?');
    thread->stopped = observation_has(seen, FACT_VECTORS);
    thread->was_blocked = thread->position.kind == POSITION_BLOCKED;
    thread->position = position_of(seen->stack, number(thread, FACT_BLOCKED) != 0);
    thread->wait =
        (Wait){wait_named(observation_text(seen, FACT_WAIT)), (gint32)number(thread, FACT_WAIT_TARGET),
               number(thread, FACT_WAIT_TIMED) != 0, (double)number(thread, FACT_WAIT_TIME) / G_USEC_PER_SEC,
               number(thread, FACT_WAIT_SHARED) != 0};
}

static void compare_schedule(ThreadHistory *thread)
{
    ThreadPast *past = &thread->past;
    const gint64 cpu = number(thread, FACT_CPU);
    const gint64 turns = number(thread, FACT_TURNS);
    const gboolean counted = turns > 0 && thread->looks > 0;
    thread->cpu = counted ? (guint64)(cpu - past->cpu) : 0;
    thread->turns = counted ? (guint64)(turns - past->turns) : 0;
    thread->ran = !counted || thread->cpu || thread->turns;
    thread->starved = counted && thread->state == 'R' && thread->cpu < FAIR_TURN && thread->turns < 4;
    past->cpu = cpu;
    past->turns = turns;
}

static gboolean prints_agree(const Fingerprint *a, const Fingerprint *b)
{
    return a->site == b->site && a->frames == b->frames &&
           (a->known != b->known || a->registers == b->registers);
}

/* Returns whether the print was new. */
static gboolean remember(ThreadPast *past, const Fingerprint *print)
{
    gboolean alike = FALSE;
    gboolean comparable = FALSE;
    for (guint i = 0; i < MIN(past->print_count, G_N_ELEMENTS(past->prints)); i++) {
        const Fingerprint *old = &past->prints[i];
        if (old->site != print->site || old->frames != print->frames)
            continue;
        if (old->known == print->known && old->registers == print->registers)
            return FALSE;
        alike = TRUE;
        comparable |= old->known == print->known;
    }
    past->prints[past->print_count++ % G_N_ELEMENTS(past->prints)] = *print;
    return !alike || comparable;
}

static gboolean is_polling(const Position *position)
{
    return position->kind == POSITION_POLL ||
           (position->kind == POSITION_BLOCKED && position->habit == HABIT_YIELD);
}

gboolean thread_dozes(const ThreadHistory *thread)
{
    return thread->position.kind == POSITION_BLOCKED && thread->wait.kind == WAIT_SLEEP &&
           thread->wait.seconds * 1e9 <= QUICK_DOZE;
}

/* On its way into a sleep or out of it, a thread does not show how long that is. */
static gboolean may_doze(const ThreadHistory *thread)
{
    const Position *position = &thread->position;
    return thread_dozes(thread) || (position->kind == POSITION_BLOCKED && position->habit == HABIT_SLEEP &&
                                    !number(thread, FACT_BLOCKED));
}

gboolean step_is_spin(gint64 step, guint64 cpu_nanoseconds)
{
    return step > 0 && (guint64)step >= cpu_nanoseconds / SLOWEST_TURN &&
           (guint64)step <= cpu_nanoseconds / FASTEST_TURN;
}

/* Compares with the last visit to the same place in what may be a polling loop. */
static Motion compare_count(ThreadHistory *thread)
{
    const gint64 step = thread->step = number(thread, FACT_STEP);
    const gint64 turns = number(thread, FACT_STEP_TURNS);
    const gboolean counts = is_polling(&thread->position)
                                ? step_is_spin(step, (guint64)number(thread, FACT_STEP_CPU))
                                : step > 0 && step <= turns && 2 * step + 4 >= turns;
    return !observation_has(thread->seen, FACT_STEP) ? MOTION_UNSURE
           : counts                                  ? MOTION_COUNTING
                                                     : MOTION_MOVED;
}

static Motion compare_waiting(ThreadHistory *thread)
{
    ThreadPast *past = &thread->past;
    const Fingerprint print = {number(thread, FACT_SITE), number(thread, FACT_FRAMES),
                               number(thread, FACT_REGISTERS), number(thread, FACT_REGISTERS_KNOWN)};
    const gboolean first = thread->looks == 0 || past->kind == POSITION_UNREAD;
    const gboolean novel = remember(past, &print);
    const gboolean returned = past->kind == POSITION_CALL && !prints_agree(&past->last, &print);
    const gboolean copying = thread->position.kind == POSITION_CALL && thread->position.habit == HABIT_COPY;
    thread->wants_registers = thread->position.kind == POSITION_BLOCKED && thread->wait.timed && print.frames;
    thread->lacks_registers = thread->wants_registers && number(thread, FACT_SPARED);
    const gboolean frames_differ = print.frames != past->last.frames;
    past->last = print;
    const Motion if_novel =
        is_polling(&thread->position) || may_doze(thread) ? compare_count(thread) : MOTION_MOVED;
    if (first)
        return MOTION_UNSURE;
    if (!thread->ran)
        return MOTION_STILL;
    thread->wants_registers &= !(novel && frames_differ && if_novel == MOTION_MOVED);
    return returned || copying ? MOTION_MOVED : novel ? if_novel : MOTION_STILL;
}

static Motion compare_running(ThreadHistory *thread)
{
    ThreadPast *past = &thread->past;
    const gboolean novel = recent_add(&past->contexts, (guint64)number(thread, FACT_CONTEXT));
    if (past->kind == POSITION_CALL && !thread->position.callback)
        return MOTION_MOVED;
    /* Once it has come back to a state, another is news only at an instruction where it was seen before. */
    const gboolean new_site =
        recent_add(&past->sites, (guint64)number(thread, FACT_SITE) << 1 | thread->stopped);
    past->repeats = (guint8)(past->repeats << 1 | !novel);
    past->streak_needed = past->repeats && new_site ? CIRCLING_STREAK : NOVEL_STREAK;
    /* A loop may keep its whole state in floating-point registers, which only a stop shows. One that is
     * spared makes system calls, and so has to keep it in memory. */
    thread->wants_registers = !novel || (thread->stopped && past->streak + 1 < past->streak_needed);
    const gboolean novel_vectors =
        thread->stopped && recent_add(&past->vectors, (guint64)number(thread, FACT_VECTORS));
    thread->lacks_registers = !novel && !thread->stopped && !number(thread, FACT_SPARED);
    return novel || novel_vectors || thread->lacks_registers ? MOTION_UNSURE : MOTION_STILL;
}

static Motion motion_of(ThreadHistory *thread)
{
    switch (thread->position.kind) {
    case POSITION_UNREAD:
        return thread->ran ? MOTION_UNSURE : MOTION_STILL;
    case POSITION_CLOCK: /* a loop that watches the clock will end by it */
        return thread->ran && thread->looks ? MOTION_MOVED : MOTION_STILL;
    case POSITION_RUNNING:
        return compare_running(thread);
    default:
        return compare_waiting(thread);
    }
}

static void compare_variables(ThreadHistory *thread)
{
    ThreadPast *past = &thread->past;
    const gint64 before = past->variables;
    if (thread->motion == MOTION_MOVED)
        past->variables = 0;
    else if (thread->position.kind != POSITION_UNREAD && (thread->ran || !before))
        past->variables = number(thread, FACT_VARIABLES);
    thread->variables_moved = before && past->variables && past->variables != before;
}

/* Another ranktop's look wakes a thread too, in the waits that it may interrupt. But that makes it sleep
 * twice, in the stop and after it, where an event makes it sleep once. And it comes back to the same place.
 */
static void compare_wakings(ThreadHistory *thread, gint64 now)
{
    ThreadPast *past = &thread->past;
    const WaitKind kind = thread->wait.kind;
    const gboolean endless =
        kind != WAIT_NONE && !thread->wait.timed && !thread->stopped && thread->state != 'T';
    const gboolean never_interrupted = kind == WAIT_DISK || kind == WAIT_SOCKET || kind == WAIT_PIPE;
    const gint64 site = thread->position.kind == POSITION_BLOCKED ? number(thread, FACT_SITE) : 0;
    if (past->endless && past->site && site && site != past->site)
        thread->motion = MOTION_MOVED;
    past->site = site;
    const gint64 before = past->sleeps;
    thread->woken = past->endless && endless && thread->turns;
    if (endless && (thread->woken || !past->endless))
        past->sleeps = number(thread, FACT_SLEEPS);
    const gint64 sleeps = past->sleeps - before;
    const gint64 most_by_looks =
        TURNS_OF_A_LOOK * (2 + (now - past->looked_at) * LOOKS_A_SECOND / G_USEC_PER_SEC);
    if (thread->woken && (never_interrupted || sleeps % TURNS_OF_A_LOOK || sleeps > most_by_looks))
        thread->motion = MOTION_MOVED;
    past->endless = endless;
    past->looked_at = now;
}

void thread_history_compare(ThreadHistory *thread, gint64 now)
{
    ThreadPast *past = &thread->past;
    const PositionKind kind = thread->position.kind;
    compare_schedule(thread);
    past->polls = (guint8)(past->polls << 1 | is_polling(&thread->position));
    const guint looks = MIN(thread->looks + 1, 8);
    thread->polling = (guint)__builtin_popcount(past->polls) * 8 >= looks * 5;
    thread->lacks_registers = FALSE;
    past->streak_needed = NOVEL_STREAK;
    thread->motion = motion_of(thread);
    const gboolean telling = kind != POSITION_UNREAD && !thread->lacks_registers;
    if (thread->motion == MOTION_UNSURE && telling && past->streak + 1 >= past->streak_needed)
        thread->motion = MOTION_MOVED;
    compare_variables(thread);
    compare_wakings(thread, now);
    /* A virtual machine that is put aside charges that time to whatever ran, so once proves little. */
    const gboolean busy = thread_was_busy_between_waits(thread);
    thread->works_between_waits = busy && (past->busy_looks || thread->cpu >= COSTLIEST_LOOK);
    past->busy_looks = (guint16)(past->busy_looks << 1 | busy);
    if (!thread->starved && telling)
        past->streak =
            thread->motion == MOTION_STILL || thread->motion == MOTION_COUNTING ? 0 : past->streak + 1;
    past->kind = kind == POSITION_UNREAD ? past->kind : kind;
    thread->looks++;
}

gboolean thread_only_looked_at(const ThreadHistory *thread)
{
    return thread->stopped && thread->turns <= TURNS_OF_A_LOOK;
}

gboolean thread_was_busy_between_waits(const ThreadHistory *thread)
{
    /* On a busy machine, the mere waking for a look can be charged with milliseconds. */
    if (thread->was_blocked && thread_only_looked_at(thread))
        return FALSE;
    if (thread->woken && thread->cpu < COSTLIEST_LOOK * thread->turns)
        return FALSE;
    return thread->wait.kind != WAIT_NONE && thread->position.kind == POSITION_BLOCKED &&
           thread->position.habit != HABIT_TEAM &&
           thread->cpu >= WORK_PER_TURN * MAX(thread->turns, 3) / 3 * 2;
}
