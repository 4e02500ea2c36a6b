#include "backend/judge/stillness.h"

#include "backend/judge/transfers.h"

enum {
    HEAVY_TURN = 500 * 1000, /* nanoseconds */
    BARE_POLL = 3000,        /* nanoseconds; a longer turn of a polling loop leaves room for work */
    HEAVY_PERCENT = 10,
    BULK_SPOTS = 3,
    GROWN_PAGES = 16,
    CHURNED_PAGES = 256,
    DOUBT_LASTS = 30 * G_USEC_PER_SEC,
};

static const double sleep_slack = 0.1;
static const double awaited_turn_seconds = 1.5; /* the verdict waits for a turn this short to be followed */
static const double least_vain_seconds = 0.4;   /* some counters are read less often than looks can come */

typedef enum {
    DEADLINE_NONE,
    DEADLINE_HINTED, /* there is only a hint that it waits for a time */
    DEADLINE_SEEN,   /* its loop reads the clock */
} Deadline;

/* Of a process's memory. */
typedef enum {
    PART_OWN,
    PART_ALL,
    PART_SPOTS,
    PART_LIBRARY,
    PART_SHARED,
    PART_COUNT
} Part;

/* One look, as it is put together. */
typedef struct {
    Stillness *past;
    const ThreadTable *table;
    ThreadHistory *lead;
    Look *look;
    gint64 now;
    gboolean in_call;
    gboolean thorough;
    gboolean others_ran;
    gboolean own_ran; /* one of them that runs the program's code */
    guint stirring;   /* light threads of the program that moved or are in a long sleep */
    guint idling;     /* those that wait with a time-out */
    gboolean timer;   /* one of them may act when some time has come */
    gboolean follows_loop;
} Evidence;

struct Stillness {
    Evidence latest;
    Transfers transfers;
    Recent digests[PART_COUNT];
    guint looks;
    gint64 looked_at;
    gint64 faults;
    gint64 pages;
    gint64 most_pages;
    gint64 asleep_since;
    double longest_sleep;
    double longest_timer; /* of the other threads' time-outs */
    gint64 began_at;
    gint64 moved_at;
    guint polls;       /* looks that showed the lead to poll for messages */
    guint roomy_looks; /* in a row */
    Deadline deadline;
    gboolean memory_read;
    gboolean woke_unread;
    gboolean lead_cleared; /* it has run while no other thread did, and changed nothing */
    gboolean followed_loop;
    gboolean was_in_python; /* at the look before */
    gint64 doubted_at;      /* when data last changed that may be its own or another thread's */
    gint64 counted_at;
    gint64 ticked_at;
    guint tickers;
};

Stillness *stillness_new(gint64 now)
{
    Stillness *stillness = g_new0(Stillness, 1);
    stillness->began_at = stillness->moved_at = stillness->asleep_since = now;
    return stillness;
}

static void note(Evidence *evidence, Sign sign, gboolean moved)
{
    evidence->look->moved |= (moved != FALSE) << sign;
}

static gboolean is_recent(const Evidence *evidence, gint64 time)
{
    return time && evidence->now - time < DOUBT_LASTS;
}

static double seconds_since(const Evidence *evidence, gint64 time)
{
    return (double)(evidence->now - time) / G_USEC_PER_SEC;
}

static gboolean is_heavy(const Evidence *evidence, const ThreadHistory *thread)
{
    const guint64 elapsed = (guint64)(evidence->now - evidence->past->looked_at) * 1000;
    return thread->cpu >= HEAVY_TURN * MAX(thread->turns, 4) || thread->cpu >= elapsed / 100 * HEAVY_PERCENT;
}

/* A thread may run the program's code and yet show no frame of it: the compiler has put that code inside
 * std::thread's, or it is all in Python's standard library. */
static gboolean serves_program(const Evidence *evidence, const ThreadHistory *thread)
{
    const Stack *stack = thread->seen->stack;
    const Frame *user = evidence->lead->position.own ? evidence->lead->seen->stack->user : NULL;
    guint python = 0;
    guint standard = 0;
    for (const Frame *frame = stack->frames; frame < stack->frames + stack->depth; frame++) {
        if (user && !(user->flags & FRAME_PYTHON) && g_strcmp0(frame->module, user->module) == 0)
            return TRUE;
        python += (frame->flags & FRAME_PYTHON) != 0;
        standard += frame->flags & FRAME_PYTHON && frame->file && call_python_standard_part(frame->file);
    }
    return thread->position.own || (python && python == standard);
}

/* Its time-out may not have run out once yet, or its loop watches the clock. */
static gboolean is_timer(Evidence *evidence, ThreadHistory *thread)
{
    Stillness *past = evidence->past;
    if (!thread->wait.timed || thread->position.kind != POSITION_BLOCKED || !serves_program(evidence, thread))
        return FALSE;
    past->longest_timer = MAX(past->longest_timer, thread->wait.seconds);
    return seconds_since(evidence, past->asleep_since) < past->longest_timer + sleep_slack ||
           observation_number(thread->seen, FACT_LOOP_READS_CLOCK);
}

static void weigh_side_thread(Evidence *evidence, ThreadHistory *thread)
{
    evidence->others_ran |= thread->ran;
    if (thread->position.helper)
        return;
    const gboolean moved = thread->motion == MOTION_MOVED || thread->motion == MOTION_COUNTING ||
                           (thread->variables_moved && thread->ran);
    const gboolean communicates = thread->position.kind == POSITION_CALL && thread->motion == MOTION_MOVED;
    note(evidence, SIGN_THREADS,
         (moved && is_heavy(evidence, thread)) || communicates || thread->works_between_waits);
    evidence->thorough &=
        (thread->motion != MOTION_UNSURE || (thread->lacks_registers && !thread->position.own)) &&
        !thread->starved;
    evidence->timer |= is_timer(evidence, thread);
    if (!thread->position.own)
        return;
    const gboolean long_sleep =
        thread->wait.kind == WAIT_SLEEP &&
        thread->wait.seconds + sleep_slack > seconds_since(evidence, evidence->past->began_at);
    evidence->own_ran |= thread->ran;
    evidence->stirring += moved || long_sleep;
    evidence->idling += thread->wait.timed;
}

static void weigh_threads(Evidence *evidence)
{
    const ThreadTable *table = evidence->table;
    const ThreadHistory *lead = evidence->lead;
    for (guint i = 0; i < table->threads->len; i++)
        if (!g_ptr_array_find(table->chain, table->threads->pdata[i], NULL))
            weigh_side_thread(evidence, table->threads->pdata[i]);
    note(evidence, SIGN_THREADS, table->changed || lead->motion == MOTION_MOVED);
    note(evidence, SIGN_STACK, lead->works_between_waits);
    evidence->thorough &= lead->motion != MOTION_UNSURE && !lead->starved && !lead->lacks_registers &&
                          table->threads->len >= MIN(observation_number(table->process, FACT_THREAD_COUNT),
                                                     table->whole ? 1 : 2);
    if (lead->position.kind != POSITION_UNREAD || lead->state == 'T')
        return;
    evidence->past->woke_unread |= lead->ran && evidence->past->looks > 1;
    evidence->thorough &= !evidence->past->woke_unread && lead->wait.kind != WAIT_NONE &&
                          (!lead->wait.timed || lead->wait.kind == WAIT_SLEEP);
}

/* Faults alone prove nothing: the kernel causes them to learn where memory is used. */
static void weigh_growth(Evidence *evidence)
{
    Stillness *past = evidence->past;
    Observation *process = evidence->table->process;
    evidence->thorough &= observation_has(process, FACT_FAULTS);
    const gint64 faults = observation_number(process, FACT_FAULTS) - past->faults;
    const gint64 pages = observation_number(process, FACT_PAGES);
    const gboolean grown = pages >= past->most_pages + GROWN_PAGES;
    if (past->looks)
        note(evidence, SIGN_DATA, (faults && grown) || (faults >= CHURNED_PAGES && pages != past->pages));
    past->most_pages = grown ? pages : past->most_pages;
    past->faults += faults;
    past->pages = pages;
}

/* How many pieces of that part of the memory have changed; 0 if the whole is as it was not long ago.
 * The part's digest is the fact after `changed`. */
static gint64 count_changes(Evidence *evidence, Part part, Fact changed)
{
    Observation *process = evidence->table->process;
    const gboolean novel =
        recent_add(&evidence->past->digests[part], (guint64)observation_number(process, changed + 1));
    evidence->thorough &= observation_has(process, changed);
    return novel ? observation_number(process, changed) : 0;
}

/* Reading the memory takes a while, in which a heartbeat may have come. */
static gboolean own_thread_ran_meanwhile(const Evidence *evidence)
{
    const ThreadTable *table = evidence->table;
    for (guint i = 0; i < table->threads->len; i++) {
        const ThreadHistory *thread = table->threads->pdata[i];
        if (thread->position.own && !g_ptr_array_find(table->chain, thread, NULL) &&
            observation_number(thread->seen, FACT_TURNS_LATER) > observation_number(thread->seen, FACT_TURNS))
            return TRUE;
    }
    return FALSE;
}

/* A change that comes while other threads run may be a heartbeat's. It is the lead's own if it also comes
 * without them, and theirs if the lead has run alone and changed nothing. */
static void attribute(Evidence *evidence, gboolean changed, gboolean others_ran)
{
    Stillness *past = evidence->past;
    const ThreadHistory *lead = evidence->lead;
    const gboolean lead_ran = lead->position.kind != POSITION_BLOCKED || lead->wait.kind == WAIT_NONE ||
                              (lead->turns && !thread_only_looked_at(lead));
    others_ran = others_ran || (changed && own_thread_ran_meanwhile(evidence));
    note(evidence, SIGN_DATA, changed && !others_ran);
    if (changed && others_ran)
        past->doubted_at = evidence->now;
    if (!others_ran && evidence->thorough && (lead_ran || changed))
        past->lead_cleared = !changed;
}

static void weigh_polling_loop(Evidence *evidence)
{
    const ThreadHistory *lead = evidence->lead;
    /* The interpreter changes its own memory in every turn, also between a look in Python and the next. */
    const gboolean scripted = lead->position.python || evidence->past->was_in_python;
    const gboolean changed = !scripted && count_changes(evidence, PART_OWN, FACT_OWN_CHANGED);
    const gint64 own_step = changed ? observation_number(evidence->table->process, FACT_OWN_STEP) : 0;
    const gboolean spins = lead->polling && step_is_spin(own_step, lead->cpu);
    const gboolean counts = thread_dozes(lead) && own_step > 0;
    const gint64 step = MAX(own_step, lead->motion == MOTION_COUNTING ? lead->step : 0);
    const gboolean leaves_room = step > 0 && lead->cpu / (guint64)step > BARE_POLL;
    evidence->past->roomy_looks = leaves_room ? evidence->past->roomy_looks + 1 : 0;
    if (counts || evidence->past->roomy_looks > 2 || (lead->motion == MOTION_COUNTING && !lead->polling))
        evidence->past->counted_at = evidence->now;
    attribute(evidence, lead->variables_moved || (own_step && !spins && !counts), evidence->own_ran);
}

/* Returns whether the process's private memory has changed. Library threads write to some of it too. */
static gboolean weigh_data(Evidence *evidence, gboolean lead_woke)
{
    const gboolean own = count_changes(evidence, PART_OWN, FACT_OWN_CHANGED) > 0;
    const gboolean any = count_changes(evidence, PART_ALL, FACT_ALL_CHANGED) > 0;
    if (lead_woke)
        attribute(evidence, own || any || evidence->lead->variables_moved,
                  own ? evidence->own_ran : evidence->others_ran);
    return own || any;
}

static void read_loop(Evidence *evidence)
{
    Stillness *past = evidence->past;
    ThreadHistory *lead = evidence->lead;
    if (lead->position.kind != POSITION_BLOCKED || lead->position.anchor < 0)
        return;
    const gboolean polls = observation_number(lead->seen, FACT_LOOP_POLLS) != 0;
    past->polls += polls ? 2 : 0;
    const gboolean sleeps = lead->wait.kind == WAIT_SLEEP;
    const gboolean unread = sleeps && !past->polls && observation_number(lead->seen, FACT_LOOP_UNREAD);
    /* Such hints count unless the loop proves to look for something else. */
    const gboolean may_read_clock =
        (unread || observation_number(lead->seen, FACT_LOOP_MAY_READ_CLOCK)) &&
        !(past->followed_loop &&
          (observation_has(lead->seen, FACT_TURN_PATH) || observation_has(lead->seen, FACT_TURN_ADDRESS)));
    if (observation_number(lead->seen, FACT_LOOP_READS_CLOCK))
        past->deadline = polls ? DEADLINE_HINTED : DEADLINE_SEEN;
    else if (may_read_clock || (sleeps && observation_number(evidence->table->process, FACT_ALARM)))
        past->deadline = DEADLINE_HINTED;
    else
        past->deadline = DEADLINE_NONE;
}

static void weigh_loop(Evidence *evidence)
{
    Stillness *past = evidence->past;
    const Position *position = &evidence->lead->position;
    read_loop(evidence);
    const gboolean library_changed = count_changes(evidence, PART_LIBRARY, FACT_LIBRARY_CHANGED) > 0;
    if (position->kind == POSITION_POLL)
        past->polls += 2;
    else
        past->polls += library_changed && !evidence->others_ran && !position->callback;
    note(evidence, SIGN_STACK, !past->polls && evidence->lead->motion == MOTION_COUNTING);
    if (past->polls)
        weigh_polling_loop(evidence);
    else if (position->python)
        attribute(evidence, evidence->lead->variables_moved, evidence->own_ran);
    else
        weigh_data(evidence, TRUE);
}

/* A thread that was woken has worked only if something has changed: a look wakes it too. */
static void weigh_endless_wait(Evidence *evidence, gboolean first)
{
    const gboolean woken = evidence->lead->woken;
    const gboolean others_may_work =
        evidence->idling && !evidence->stirring && thread_table_wait_is_open(evidence->table);
    if ((first || woken || others_may_work) && weigh_data(evidence, woken) && others_may_work)
        evidence->stirring = 1;
}

static void weigh_memory(Evidence *evidence)
{
    const ThreadHistory *lead = evidence->lead;
    const Position *position = &lead->position;
    const gboolean loops = position->kind != POSITION_CALL && position->habit != HABIT_TEAM &&
                           (lead->wait.timed || lead->wait.kind == WAIT_NONE);
    const gboolean first = !evidence->past->memory_read;
    if ((position->kind == POSITION_UNREAD && !observation_number(lead->seen, FACT_SPARED)) ||
        lead->state == 'D' || lead->state == 'T')
        return;
    if (!first && !lead->ran && !evidence->others_ran && !evidence->in_call)
        return;
    evidence->past->memory_read = TRUE;
    note(evidence, SIGN_DATA, count_changes(evidence, PART_SPOTS, FACT_SPOTS_CHANGED) >= BULK_SPOTS);
    if (position->kind == POSITION_UNREAD)
        return;
    if (evidence->in_call || loops)
        note(evidence, SIGN_TRAFFIC, count_changes(evidence, PART_SHARED, FACT_SHARED_CHANGED) > 0);
    if (loops)
        weigh_loop(evidence);
    else if (evidence->in_call)
        note(evidence, SIGN_DATA, lead->variables_moved && lead->ran && !evidence->own_ran);
    else
        weigh_endless_wait(evidence, first);
}

/* A timed wait is long until it must have ended once, and the lead has come back to it unchanged. Waits on
 * pipes count only with a deadline: their time-outs are for checking that the other end lives. */
static gboolean is_in_long_sleep(Evidence *evidence)
{
    Stillness *past = evidence->past;
    const Wait *wait = &evidence->lead->wait;
    if (evidence->look->moved & ~(1 << SIGN_TRAFFIC)) {
        past->asleep_since = evidence->now;
        past->longest_sleep = past->longest_timer = 0;
    }
    if (evidence->in_call || !wait->timed || wait->kind == WAIT_OTHER)
        return FALSE;
    if (wait->kind == WAIT_PIPE)
        return past->deadline == DEADLINE_SEEN;
    past->longest_sleep = MAX(past->longest_sleep, wait->seconds);
    if ((wait->kind == WAIT_SLEEP && !observation_has(evidence->lead->seen, FACT_WAIT_TIME)) ||
        past->deadline == DEADLINE_SEEN)
        return TRUE;
    return seconds_since(evidence, past->asleep_since) < past->longest_sleep + sleep_slack;
}

/* A thread can set a flag or write to a pipe, but it cannot end a wait for a lock, a disk or a child. */
static gboolean may_await_timer(const Evidence *evidence)
{
    const Wait *wait = &evidence->lead->wait;
    return evidence->timer && !evidence->in_call && !wait->target && wait->kind != WAIT_DISK &&
           wait->kind != WAIT_FILE_LOCK && wait->kind != WAIT_CHILD;
}

/* A loop that has come round with nothing changed may be looking for something. Following it is the last
 * resort, since that stops it at each system call for one turn. */
static void follow_loop(Evidence *evidence)
{
    const ThreadHistory *lead = evidence->lead;
    Stillness *past = evidence->past;
    const gboolean sleeps =
        lead->position.kind == POSITION_BLOCKED && lead->wait.kind == WAIT_SLEEP && !past->polls;
    const gboolean vain = seconds_since(evidence, past->moved_at) >= least_vain_seconds &&
                          evidence->thorough && !evidence->look->moved &&
                          !(evidence->look->marks & MARK_LONG_SLEEP);
    evidence->follows_loop = sleeps && (vain || past->followed_loop);
    past->followed_loop |= evidence->follows_loop;
    if (evidence->follows_loop && observation_number(lead->seen, FACT_TURN_WITHHELD))
        evidence->look->marks |= MARK_FAINT;
    if (!evidence->follows_loop || !observation_number(lead->seen, FACT_TURN_PENDING))
        return;
    evidence->look->marks |= MARK_LONG_SLEEP;
    if (lead->wait.seconds < awaited_turn_seconds)
        evidence->look->marks &= ~MARK_THOROUGH;
}

static guint16 marks_of(Evidence *evidence)
{
    Stillness *past = evidence->past;
    const gboolean open = thread_table_wait_is_open(evidence->table);
    const guint tickers = open ? evidence->stirring : MAX(evidence->stirring, evidence->idling);
    if (tickers) {
        past->tickers = MAX(tickers, is_recent(evidence, past->ticked_at) ? past->tickers : 0);
        past->ticked_at = evidence->now;
    }
    const gboolean ticking = is_recent(evidence, past->ticked_at);
    const gboolean faint = (is_recent(evidence, past->doubted_at) && !past->lead_cleared) ||
                           is_recent(evidence, past->counted_at) || past->deadline == DEADLINE_HINTED ||
                           (open && ticking && past->tickers > 1);
    return (is_in_long_sleep(evidence) ? MARK_LONG_SLEEP : 0) |
           (open || may_await_timer(evidence) ? MARK_OPEN_WAIT : 0) |
           (ticking || evidence->timer ? MARK_TICKING : 0) | (faint ? MARK_FAINT : 0) |
           (past->polls > 1 && evidence->lead->position.kind != POSITION_CALL ? MARK_POLLING : 0) |
           (evidence->thorough ? MARK_THOROUGH : 0);
}

void stillness_weigh_counters(Stillness *stillness, const ThreadTable *table, Look *look)
{
    Evidence *evidence = &stillness->latest;
    *evidence = (Evidence){stillness,
                           table,
                           table->lead,
                           look,
                           observation_number(table->process, FACT_TIME),
                           position_is_in_call(&table->lead->position),
                           .thorough = stillness->looks > 0};
    weigh_growth(evidence);
    weigh_threads(evidence);
    look->moved |= transfers_compare(&stillness->transfers, table, evidence->others_ran);
    look->marks |= observation_number(table->process, FACT_TCP_UNANSWERED) ? MARK_UNANSWERED : 0;
    evidence->stirring = MAX(evidence->stirring, stillness->transfers.side_output && evidence->own_ran);
}

void stillness_weigh_rest(Stillness *stillness, gboolean thorough)
{
    Evidence *evidence = &stillness->latest;
    evidence->thorough &= thorough;
    if (!evidence->look->moved)
        weigh_memory(evidence);
    evidence->look->marks |= marks_of(evidence);
    stillness->moved_at = evidence->look->moved ? evidence->now : stillness->moved_at;
    follow_loop(evidence);
    stillness->looked_at = evidence->now;
    stillness->was_in_python = evidence->lead->position.python;
    stillness->looks++;
}

gboolean stillness_follows_loop(const Stillness *stillness)
{
    return stillness->latest.follows_loop;
}
