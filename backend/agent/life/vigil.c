#include "backend/agent/life/vigil.h"

#include "backend/agent/life/clocks.h"
#include "backend/agent/life/flows.h"
#include "backend/agent/life/holder.h"
#include "backend/agent/life/loop.h"
#include "backend/agent/life/memory.h"
#include "backend/system/proc.h"
#include "backend/inspect/python/python.h"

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

struct Vigil {
    pid_t pid;
    Flows *flows;
    Kin *kin;
    MemoryWatch *memory;
    guint looks;
    gint64 looked_at;
    ProcStat stat;
    guint64 most_pages;
    gint64 asleep_since;
    double longest_sleep;
    double longest_timer; /* of the other threads' time-outs */
    gint64 began_at;
    guint polls;       /* looks that showed the lead to poll for messages */
    guint roomy_looks; /* in a row */
    guint loop;        /* the lead's LoopTraits */
    Recent leftovers;
    Calendar calendar;
    gboolean memory_read;
    gboolean woke_unread;
    gboolean lead_cleared; /* it has run while no other thread did, and changed nothing */
    gint64 doubted_at;     /* when data last changed that may be its own or another thread's */
    gint64 counted_at;
    gint64 ticked_at;
    guint tickers;
};

/* One look, as it is put together. */
typedef struct {
    Vigil *vigil;
    const Crew *crew;
    const Capture *capture;
    Strand *lead;
    Look *look;
    gint64 now;
    gboolean in_call;
    gboolean renew; /* its memory is laid out anew */
    gboolean thorough;
    gboolean others_ran;
    gboolean own_ran; /* one of them that runs the program's code */
    guint stirring;   /* light threads of the program that moved or are in a long sleep */
    guint idling;     /* those that wait with a time-out */
    gboolean timer;   /* one of them may act when some time has come */
} Scene;

Vigil *vigil_new(pid_t pid, guint generation)
{
    Vigil *vigil = g_new0(Vigil, 1);
    vigil->pid = pid;
    vigil->flows = flows_new(pid);
    vigil->kin = kin_new(pid, generation);
    vigil->memory = memory_watch_new(pid);
    vigil->began_at = vigil->asleep_since = g_get_monotonic_time();
    return vigil;
}

void vigil_free(Vigil *vigil)
{
    memory_watch_free(vigil->memory);
    kin_free(vigil->kin);
    flows_free(vigil->flows);
    g_free(vigil);
}

const Kin *vigil_kin(const Vigil *vigil)
{
    return vigil->kin;
}

static void note(Scene *scene, Sign sign, gboolean moved)
{
    scene->look->moved |= (moved != FALSE) << sign;
}

static gboolean is_recent(const Scene *scene, gint64 time)
{
    return time && scene->now - time < DOUBT_LASTS;
}

static double seconds_since(const Scene *scene, gint64 time)
{
    return (double)(scene->now - time) / G_USEC_PER_SEC;
}

static gboolean is_heavy(const Scene *scene, const Strand *strand)
{
    const guint64 elapsed = (guint64)(scene->now - scene->vigil->looked_at) * 1000;
    return strand->cpu >= HEAVY_TURN * MAX(strand->turns, 4) || strand->cpu >= elapsed / 100 * HEAVY_PERCENT;
}

/* A thread may run the program's code and yet show no frame of it: the compiler has put that code inside
 * std::thread's, or it is all in Python's standard library. */
static gboolean serves_program(const Scene *scene, const Pose *pose)
{
    const Trace *trace = pose->thread->trace;
    const Pose *lead = &scene->lead->pose;
    const Frame *user = lead->own ? lead->thread->trace->stack->user : NULL;
    for (guint i = 0; user && !(user->flags & FRAME_PYTHON) && i < trace->stack->depth; i++)
        if (g_strcmp0(trace->stack->frames[i].module, user->module) == 0)
            return TRUE;
    return pose->own || python_runs_only_standard_code(trace);
}

/* Its time-out may not have run out once yet, or its loop watches the clock. */
static gboolean is_timer(Scene *scene, Strand *strand)
{
    Vigil *vigil = scene->vigil;
    if (!strand->wait.timed || strand->pose.kind != POSE_PARKED || !serves_program(scene, &strand->pose))
        return FALSE;
    vigil->longest_timer = MAX(vigil->longest_timer, strand->wait.seconds);
    return seconds_since(scene, vigil->asleep_since) < vigil->longest_timer + sleep_slack ||
           strand_loop(strand, vigil->pid, scene->capture->tracee) & LOOP_READS_CLOCK;
}

static void weigh_side_thread(Scene *scene, Strand *strand)
{
    scene->others_ran |= strand->ran;
    if (strand->pose.helper)
        return;
    const gboolean moved = strand->motion == MOTION_MOVED || strand->motion == MOTION_COUNTING ||
                           (strand->variables_moved && strand->ran);
    const gboolean spins = strand->motion == MOTION_COUNTING && strand->polling;
    const gboolean communicates = strand->pose.kind == POSE_CALL && strand->motion == MOTION_MOVED;
    note(scene, SIGN_THREADS,
         (moved && !spins && is_heavy(scene, strand)) || communicates || strand_works_between_waits(strand));
    scene->thorough &= (strand->motion != MOTION_UNSURE || (strand->lacks_registers && !strand->pose.own)) &&
                       !strand->starved;
    scene->timer |= is_timer(scene, strand);
    if (!strand->pose.own)
        return;
    const gboolean long_sleep =
        strand->wait.kind == WAIT_SLEEP &&
        strand->wait.seconds + sleep_slack > seconds_since(scene, scene->vigil->began_at);
    scene->own_ran |= strand->ran;
    scene->stirring += moved || long_sleep;
    scene->idling += strand->wait.timed;
}

static void weigh_threads(Scene *scene)
{
    const Crew *crew = scene->crew;
    const Strand *lead = scene->lead;
    for (guint i = 0; i < crew->strands->len; i++)
        if (!g_ptr_array_find(crew->chain, crew->strands->pdata[i], NULL))
            weigh_side_thread(scene, crew->strands->pdata[i]);
    note(scene, SIGN_THREADS, crew->changed || lead->motion == MOTION_MOVED);
    note(scene, SIGN_STACK, strand_works_between_waits(lead));
    scene->thorough &=
        lead->motion != MOTION_UNSURE && !lead->starved && !lead->lacks_registers &&
        crew->strands->len >= MIN(scene->vigil->stat.thread_count, scene->capture->all_threads ? 1 : 2);
    if (lead->pose.kind != POSE_UNREAD || lead->pose.thread->state == 'T')
        return;
    scene->vigil->woke_unread |= lead->ran && scene->vigil->looks > 1;
    scene->thorough &= !scene->vigil->woke_unread && lead->wait.kind != WAIT_NONE &&
                       (!lead->wait.timed || lead->wait.kind == WAIT_SLEEP);
}

/* Faults alone prove nothing: the kernel causes them to learn where memory is used. */
static void weigh_growth(Scene *scene)
{
    Vigil *vigil = scene->vigil;
    const ProcStat before = vigil->stat;
    scene->thorough &= proc_stat(vigil->pid, 0, &vigil->stat);
    const guint64 faults = vigil->stat.faults - before.faults;
    const guint64 pages = vigil->stat.rss_pages;
    if (vigil->looks)
        note(scene, SIGN_DATA,
             (faults && pages >= vigil->most_pages + GROWN_PAGES) ||
                 (faults >= CHURNED_PAGES && pages != before.rss_pages));
    vigil->most_pages = pages >= vigil->most_pages + GROWN_PAGES ? pages : vigil->most_pages;
    scene->renew = faults > 0;
}

static MemoryChange compare(Scene *scene, MemoryPart part)
{
    const MemoryChange change =
        memory_watch_compare(scene->vigil->memory, part, scene->capture, &scene->lead->pose, scene->renew);
    scene->thorough &= change.compared;
    return change;
}

static gboolean is_python(const Strand *strand)
{
    const Pose *pose = &strand->pose;
    return pose->anchor >= 0 && pose->thread->trace->stack->frames[pose->anchor].flags & FRAME_PYTHON;
}

/* A change that comes while other threads run may be a heartbeat's. It is the lead's own if it also comes
 * without them, and theirs if the lead has run alone and changed nothing. */
static void attribute(Scene *scene, gboolean changed, gboolean others_ran)
{
    Vigil *vigil = scene->vigil;
    const Strand *lead = scene->lead;
    const gboolean lead_ran = lead->pose.kind != POSE_PARKED || lead->wait.kind == WAIT_NONE ||
                              (lead->turns && !strand_only_looked_at(lead));
    note(scene, SIGN_DATA, changed && !others_ran);
    if (changed && others_ran)
        vigil->doubted_at = scene->now;
    if (!others_ran && scene->thorough && (lead_ran || changed))
        vigil->lead_cleared = !changed;
}

static void weigh_polling_loop(Scene *scene)
{
    const Strand *lead = scene->lead;
    const MemoryChange own = is_python(lead) ? (MemoryChange){0} : compare(scene, MEMORY_OWN);
    const gboolean spins = lead->polling && drift_is_spin(own.drift, lead->cpu);
    const gboolean counts = strand_dozes(lead) && own.drift > 0;
    const gint64 step = MAX(own.drift, lead->motion == MOTION_COUNTING ? lead->step : 0);
    const gboolean leaves_room = step > 0 && lead->cpu / (guint64)step > BARE_POLL;
    scene->vigil->roomy_looks = leaves_room ? scene->vigil->roomy_looks + 1 : 0;
    if (counts || scene->vigil->roomy_looks > 2 || (lead->motion == MOTION_COUNTING && !lead->polling))
        scene->vigil->counted_at = scene->now;
    attribute(scene, lead->variables_moved || (own.drift && !spins && !counts), scene->own_ran);
}

static void weigh_own_loop(Scene *scene)
{
    Strand *lead = scene->lead;
    note(scene, SIGN_STACK, lead->motion == MOTION_COUNTING);
    if (is_python(lead)) {
        attribute(scene, lead->variables_moved, scene->own_ran);
        return;
    }
    const guint64 leftovers = clocks_hash_leftovers(lead, tracee_target(scene->capture->tracee));
    Recent *recent = &scene->vigil->leftovers;
    note(scene, SIGN_STACK, leftovers && recent_add(recent, leftovers) && recent->count > 2);
    const gboolean own = compare(scene, MEMORY_OWN).pieces > 0;
    const gboolean any = compare(scene, MEMORY_ALL).pieces > 0;
    attribute(scene, own || any, own ? scene->own_ran : scene->others_ran);
}

static void read_loop(Scene *scene)
{
    Vigil *vigil = scene->vigil;
    Strand *lead = scene->lead;
    Tracee *tracee = scene->capture->tracee;
    if (lead->pose.kind != POSE_PARKED || lead->pose.anchor < 0)
        return;
    vigil->loop = strand_loop(lead, vigil->pid, tracee);
    if (vigil->loop & LOOP_READS_CLOCK)
        vigil->calendar = vigil->loop & LOOP_POLLS ? CALENDAR_START : CALENDAR_DEADLINE;
    else if (is_python(lead))
        vigil->calendar = CALENDAR_NONE;
    else
        vigil->calendar = clocks_find_date(lead, tracee_target(tracee), vigil->stat.start_time);
    if (vigil->calendar == CALENDAR_NONE && lead->wait.kind == WAIT_SLEEP && wait_expects_alarm(vigil->pid))
        vigil->calendar = CALENDAR_START;
}

static void weigh_loop(Scene *scene)
{
    Vigil *vigil = scene->vigil;
    const Pose *pose = &scene->lead->pose;
    read_loop(scene);
    const gboolean library_changed = compare(scene, MEMORY_LIBRARY).pieces > 0;
    if (pose->kind == POSE_POLL || vigil->loop & LOOP_POLLS)
        vigil->polls += 2;
    else
        vigil->polls += library_changed && !scene->others_ran && !pose->callback;
    if (vigil->polls)
        weigh_polling_loop(scene);
    else
        weigh_own_loop(scene);
}

/* A thread that was woken has worked only if something has changed: a look wakes it too. */
static void weigh_endless_wait(Scene *scene, gboolean first)
{
    const gboolean woken = scene->lead->woken;
    const gboolean others_may_work = scene->idling && !scene->stirring && crew_wait_is_open(scene->crew);
    if (!first && !woken && !others_may_work)
        return;
    const gboolean own = compare(scene, MEMORY_OWN).pieces > 0;
    const gboolean any = compare(scene, MEMORY_ALL).pieces > 0;
    if (woken)
        attribute(scene, own || any || scene->lead->variables_moved,
                  own ? scene->own_ran : scene->others_ran);
    if (others_may_work)
        scene->stirring = own || any;
}

static void weigh_memory(Scene *scene)
{
    const Strand *lead = scene->lead;
    const Pose *pose = &lead->pose;
    const gboolean loops = pose->kind != POSE_CALL && pose->habit != HABIT_TEAM &&
                           (lead->wait.timed || lead->wait.kind == WAIT_NONE);
    const gboolean first = !scene->vigil->memory_read;
    if ((pose->kind == POSE_UNREAD && !pose->thread->spared) || pose->thread->state == 'D' ||
        pose->thread->state == 'T')
        return;
    if (!first && !lead->ran && !scene->others_ran && !scene->in_call)
        return;
    scene->vigil->memory_read = TRUE;
    if (first || scene->renew)
        tracee_refresh_mappings(scene->capture->tracee);
    note(scene, SIGN_DATA, compare(scene, MEMORY_SPOTS).pieces >= BULK_SPOTS);
    if (pose->kind == POSE_UNREAD)
        return;
    if (scene->in_call || loops)
        note(scene, SIGN_TRAFFIC, compare(scene, MEMORY_SHARED).pieces);
    if (loops)
        weigh_loop(scene);
    else if (scene->in_call)
        note(scene, SIGN_DATA, lead->variables_moved && lead->ran && !scene->own_ran);
    else
        weigh_endless_wait(scene, first);
}

static void weigh_kin(Scene *scene)
{
    Vigil *vigil = scene->vigil;
    const Wait *wait = &scene->lead->wait;
    const gboolean independent = scene->in_call || wait->kind == WAIT_DISK || wait->kind == WAIT_FILE_LOCK ||
                                 (wait->kind == WAIT_FUTEX && wait->target && !wait->shared);
    const KinChange change =
        kin_compare_children(vigil->kin, independent ? NULL : tracee_capturer(scene->capture->tracee));
    note(scene, SIGN_CHILDREN, change.moved);
    scene->thorough &= change.thorough;
    scene->look->marks |= change.marks;
    const pid_t holder = scene->look->holder_pid;
    const gboolean watched = holder && !independent && process_descends_from(holder, vigil->pid);
    note(scene, SIGN_HOLDER, kin_holder_is_busy(vigil->kin, watched ? 0 : holder));
}

/* A timed wait is long until it must have ended once, and the lead has come back to it unchanged. Waits on
 * pipes count only with a deadline: their time-outs are for checking that the other end lives. */
static gboolean is_in_long_sleep(Scene *scene)
{
    Vigil *vigil = scene->vigil;
    const Wait *wait = &scene->lead->wait;
    if (scene->look->moved & ~(1 << SIGN_TRAFFIC)) {
        vigil->asleep_since = scene->now;
        vigil->longest_sleep = vigil->longest_timer = 0;
    }
    if (scene->in_call || !wait->timed || wait->kind == WAIT_OTHER)
        return FALSE;
    if (wait->kind == WAIT_PIPE)
        return vigil->calendar == CALENDAR_DEADLINE;
    vigil->longest_sleep = MAX(vigil->longest_sleep, wait->seconds);
    if ((wait->kind == WAIT_SLEEP && !wait->measured) || vigil->calendar == CALENDAR_DEADLINE)
        return TRUE;
    return seconds_since(scene, vigil->asleep_since) < vigil->longest_sleep + sleep_slack;
}

/* A thread can set a flag or write to a pipe, but it cannot end a wait for a lock, a disk or a child. */
static gboolean may_await_timer(const Scene *scene)
{
    const Wait *wait = &scene->lead->wait;
    return scene->timer && !scene->in_call && !wait->target && wait->kind != WAIT_DISK &&
           wait->kind != WAIT_FILE_LOCK && wait->kind != WAIT_CHILD;
}

static guint16 marks_of(Scene *scene)
{
    Vigil *vigil = scene->vigil;
    const gboolean open = crew_wait_is_open(scene->crew);
    const guint tickers = open ? scene->stirring : MAX(scene->stirring, scene->idling);
    if (tickers) {
        vigil->tickers = MAX(tickers, is_recent(scene, vigil->ticked_at) ? vigil->tickers : 0);
        vigil->ticked_at = scene->now;
    }
    const gboolean ticking = is_recent(scene, vigil->ticked_at);
    const gboolean faint = (is_recent(scene, vigil->doubted_at) && !vigil->lead_cleared) ||
                           is_recent(scene, vigil->counted_at) || vigil->calendar == CALENDAR_START ||
                           (open && ticking && vigil->tickers > 1);
    return (is_in_long_sleep(scene) ? MARK_LONG_SLEEP : 0) |
           (open || may_await_timer(scene) ? MARK_OPEN_WAIT : 0) |
           (ticking || scene->timer ? MARK_TICKING : 0) | (faint ? MARK_FAINT : 0) |
           (vigil->polls > 1 && scene->lead->pose.kind != POSE_CALL ? MARK_POLLING : 0) |
           (scene->thorough ? MARK_THOROUGH : 0);
}

void vigil_look(Vigil *vigil, const Crew *crew, const Capture *capture, Look *look)
{
    Scene scene = {
        vigil, crew, capture, crew->lead, look, g_get_monotonic_time(), .thorough = vigil->looks > 0};
    scene.in_call = crew->lead->pose.kind == POSE_CALL || crew->lead->pose.kind == POSE_POLL;
    weigh_growth(&scene);
    weigh_threads(&scene);
    const FlowChange flows = flows_compare(vigil->flows, crew->lead, scene.others_ran);
    look->moved |= flows.signs;
    look->marks |= flows.unanswered ? MARK_UNANSWERED : 0;
    scene.stirring = MAX(scene.stirring, flows.side_output && scene.own_ran);
    if (!look->moved)
        weigh_kin(&scene);
    if (!look->moved)
        weigh_memory(&scene);
    look->marks |= marks_of(&scene);
    vigil->looked_at = scene.now;
    vigil->looks++;
}
