#include "backend/agent/life/strand.h"

#include "backend/agent/life/loop.h"
#include "backend/system/proc.h"
#include "backend/inspect/unwind/processor.h"
#include "backend/inspect/python/python.h"

#include <time.h>

enum {
    PRINT_LIMIT = 8,
    VISIT_LIMIT = 6,
    TURNS_OF_A_LOOK = 2,       /* one to stop, and one to go on */
    LOOKS_A_SECOND = 20,       /* by all who may be looking */
    NOVEL_STREAK = 3,          /* a loop with few states soon runs out of new ones */
    COUNTED_BYTES = 16 * 1024, /* of the stack, in which a counter is looked for */
    FRAME_TOP_BYTES = 256,
    FAIR_TURN = 200 * 1000, /* nanoseconds, as are the next */
    WORK_PER_TURN = 2 * 1000 * 1000,
    COSTLIEST_LOOK = 20 * 1000 * 1000,
    QUICK_DOZE = 10 * 1000 * 1000,
    SAME_ROUTINE_BYTES = 1024,
    LARGE_BUFFER = 8 << 20,
};

typedef struct {
    guint64 site;  /* the chain of calls */
    guint64 stack; /* its bytes */
    guint64 saved[SAVED_REGISTER_LIMIT];
    guint64 known; /* a bit for each of `saved` */
} Print;

typedef struct {
    guint64 site;
    guint64 known;
    GByteArray *words; /* the registers, and the inner part of the stack */
    guint64 cpu;
    guint64 turns;
} Visit;

struct StrandPast {
    Print prints[PRINT_LIMIT];
    guint print_count;
    Print last;
    Visit visits[VISIT_LIMIT];
    guint visit_count;
    guint64 variables;
    PoseKind kind;
    gboolean endless; /* it was in a wait that only an event can end */
    guint64 cpu;
    guint64 turns;
    guint64 sleeps;
    gint64 looked_at;
    guint64 pc;
    guint streak;
    guint copy_streak;
    guint8 polls; /* a bit for each of the last looks */
    guint64 loop_site;
    guint loop; /* LoopTraits there */
    Recent fleeting;
    Recent vectors;
    Recent buffers;
};

Strand *strand_new(pid_t tid)
{
    Strand *strand = g_new0(Strand, 1);
    strand->tid = tid;
    strand->past = g_new0(StrandPast, 1);
    return strand;
}

void strand_free(Strand *strand)
{
    for (guint i = 0; i < VISIT_LIMIT; i++)
        g_clear_pointer(&strand->past->visits[i].words, g_byte_array_unref);
    g_free(strand->past);
    g_free(strand);
}

void strand_see(Strand *strand, pid_t pid, Target *target, const ThreadCapture *thread)
{
    strand->was_parked = strand->pose.kind == POSE_PARKED;
    strand->pose = pose_of(thread);
    const gboolean only_woken =
        strand->was_parked && strand->pose.habit == HABIT_SLEEP && thread->syscall < 0;
    if (!only_woken)
        strand->wait = wait_of(pid, target, &strand->pose);
}

static void read_schedule(Strand *strand, pid_t pid)
{
    StrandPast *past = strand->past;
    g_autofree char *text = proc_read(pid, strand->tid, "schedstat", NULL);
    char *cursor = text ? text : "";
    const guint64 cpu = g_ascii_strtoull(cursor, &cursor, 10);
    g_ascii_strtoull(cursor, &cursor, 10);
    const guint64 turns = g_ascii_strtoull(cursor, NULL, 10);
    const gboolean counted = turns > 0 && strand->looks > 0;
    strand->cpu = counted ? cpu - past->cpu : 0;
    strand->turns = counted ? turns - past->turns : 0;
    strand->ran = !counted || strand->cpu || strand->turns;
    strand->starved =
        counted && strand->pose.thread->state == 'R' && strand->cpu < FAIR_TURN && strand->turns < 4;
    const gint64 now = g_get_monotonic_time();
    strand->turns_of_looks =
        TURNS_OF_A_LOOK * (2 + (guint64)(now - past->looked_at) * LOOKS_A_SECOND / G_USEC_PER_SEC);
    past->cpu = cpu;
    past->turns = turns;
    past->looked_at = now;
}

static guint64 site_of(const Pose *pose)
{
    const Trace *trace = pose->thread->trace;
    guint64 hash = 1;
    for (int i = 0; i <= pose->anchor; i++) {
        const Frame *frame = &trace->stack->frames[i];
        hash = hash_mix(hash, frame->flags & FRAME_PYTHON ? frame_hash(frame) : trace->sites[i].pc);
    }
    return hash;
}

guint strand_loop(Strand *strand, pid_t pid, Tracee *tracee)
{
    StrandPast *past = strand->past;
    if (strand->pose.kind != POSE_PARKED || strand->pose.anchor < 0)
        return 0;
    const guint64 site = site_of(&strand->pose);
    if (site != past->loop_site)
        past->loop = loop_traits(pid, tracee, &strand->pose);
    past->loop_site = site;
    return past->loop;
}

/* The kernel writes what is left of a time-out back when a look interrupts the wait. */
static GByteArray *live_stack(const Strand *strand, guint64 from)
{
    const Trace *trace = strand->pose.thread->trace;
    gsize size = 0;
    const guint8 *copy = trace->copy ? g_bytes_get_data(trace->copy, &size) : NULL;
    /* Addresses are the rank's own and may be anything, so only offsets are compared. */
    const guint64 end = trace->stack->cut ? size : MIN(size, trace->sites[0].sp - trace->copy_address);
    GByteArray *bytes = g_byte_array_new();
    from = MAX(from, trace->copy_address);
    const guint64 start = from - trace->copy_address;
    if (start < end)
        g_byte_array_append(bytes, copy + start, (guint)(end - start));
    const guint64 remainder = strand->wait.remainder_address - from;
    if (remainder < bytes->len && bytes->len - remainder >= sizeof(struct timespec))
        memset(bytes->data + remainder, 0, sizeof(struct timespec));
    return bytes;
}

/* Below a frame with a large array, the copy ends early. */
static guint64 hash_frames_beyond_copy(const Pose *pose, Target *target, guint64 hash)
{
    const Trace *trace = pose->thread->trace;
    const guint64 copy_end = trace->copy_address + (trace->copy ? g_bytes_get_size(trace->copy) : 0);
    guint8 top[FRAME_TOP_BYTES];
    for (int i = 0; i < pose->anchor && trace->sites[i].sp > copy_end; i++) {
        const guint64 size = MIN(sizeof top, trace->sites[i].sp - trace->sites[i + 1].sp);
        if (size && target->read(target, trace->sites[i].sp - size, top, size))
            hash = hash_mix(hash, memory_hash(top, size));
    }
    return hash;
}

/* `words` gets the registers and the inner part of the stack. An interpreter's own stack says nothing about
 * a loop that sleeps: its variables are compared instead. */
static Print print_of(const Strand *strand, Target *target, GByteArray *words)
{
    const Pose *pose = &strand->pose;
    Print print = {.site = site_of(pose)};
    if (pose->anchor < 0)
        return print;
    const Trace *trace = pose->thread->trace;
    if (trace->stack->frames[pose->anchor].flags & FRAME_PYTHON && pose->kind != POSE_CALL)
        return print;
    const FrameSite *site = &trace->sites[pose->anchor];
    g_autoptr(GByteArray) bytes = live_stack(strand, site->sp);
    memcpy(print.saved, site->saved, sizeof print.saved);
    print.known = site->saved_known;
    print.stack = hash_frames_beyond_copy(pose, target, memory_hash(bytes->data, bytes->len));
    const guint counted = MIN(bytes->len, COUNTED_BYTES);
    const guint64 others =
        counted < bytes->len ? memory_hash(bytes->data + counted, bytes->len - counted) : 0;
    g_byte_array_append(words, (const guint8 *)print.saved, sizeof print.saved);
    g_byte_array_append(words, (const guint8 *)&others, sizeof others);
    g_byte_array_append(words, bytes->data, counted);
    return print;
}

static gboolean prints_agree(const Print *a, const Print *b)
{
    gboolean agree = a->site == b->site && a->stack == b->stack;
    for (guint i = 0; agree && i < SAVED_REGISTER_LIMIT; i++)
        agree = !(a->known & b->known & 1U << i) || a->saved[i] == b->saved[i];
    return agree;
}

/* Returns whether the print was new. */
static gboolean remember(StrandPast *past, const Print *print)
{
    for (guint i = 0; i < MIN(past->print_count, PRINT_LIMIT); i++) {
        Print *old = &past->prints[i];
        if (!prints_agree(old, print))
            continue;
        if (print->known > old->known)
            *old = *print;
        return FALSE;
    }
    past->prints[past->print_count++ % PRINT_LIMIT] = *print;
    return TRUE;
}

static gboolean was_stopped(const Strand *strand)
{
    const Trace *trace = strand->pose.thread->trace;
    return trace && trace->vector_hash;
}

/* One large message keeps a thread in the same copying routine, at ever new places in a large buffer. */
static gboolean is_copying(Strand *strand, Target *target)
{
    StrandPast *past = strand->past;
    const Registers *registers = &strand->pose.thread->trace->registers;
    const guint64 pc = registers->values[REGISTER_PC];
    gboolean new_place = FALSE;
    for (guint i = 0; i < REGISTER_COUNT; i++) {
        const Mapping *mapping =
            registers_have(registers, i) ? target_mapping_at(target, registers->values[i]) : NULL;
        if (mapping && mapping->writable && mapping->end - mapping->start > LARGE_BUFFER)
            new_place |= recent_add(&past->buffers, registers->values[i] >> 20);
    }
    const gboolean same_routine = MIN(pc - past->pc, past->pc - pc) < SAME_ROUTINE_BYTES;
    past->copy_streak = new_place && same_routine ? past->copy_streak + 1 : 0;
    past->pc = pc;
    return past->copy_streak > 0 || strand->pose.habit == HABIT_COPY;
}

static gboolean is_polling(const Pose *pose)
{
    return pose->kind == POSE_POLL || (pose->kind == POSE_PARKED && pose->habit == HABIT_YIELD);
}

gboolean strand_dozes(const Strand *strand)
{
    return strand->pose.kind == POSE_PARKED && strand->wait.kind == WAIT_SLEEP &&
           strand->wait.seconds * 1e9 <= QUICK_DOZE;
}

/* On its way into a sleep or out of it, a thread does not show how long that is. */
static gboolean may_doze(const Strand *strand)
{
    const Pose *pose = &strand->pose;
    return strand_dozes(strand) ||
           (pose->kind == POSE_PARKED && pose->habit == HABIT_SLEEP && pose->thread->syscall < 0);
}

/* Compares with the last visit to the same place in what may be a polling loop. It takes `words`. */
static Motion compare_count(Strand *strand, const Print *print, GByteArray *words)
{
    StrandPast *past = strand->past;
    Visit *visit = past->visits;
    while (visit < past->visits + VISIT_LIMIT && (visit->site != print->site || visit->known != print->known))
        visit++;
    const gboolean first = visit == past->visits + VISIT_LIMIT;
    visit = first ? &past->visits[past->visit_count++ % VISIT_LIMIT] : visit;
    const gint64 step = first ? 0 : drift_between(visit->words, words);
    const guint64 turns = past->turns - visit->turns;
    const gboolean counts = is_polling(&strand->pose)
                                ? drift_is_spin(step, past->cpu - visit->cpu)
                                : step > 0 && (guint64)step <= turns && 2 * (guint64)step + 4 >= turns;
    strand->step = step;
    g_clear_pointer(&visit->words, g_byte_array_unref);
    *visit = (Visit){print->site, print->known, words, past->cpu, past->turns};
    return first ? MOTION_UNSURE : counts ? MOTION_COUNTING : MOTION_MOVED;
}

static Motion compare_waiting(Strand *strand, Target *target)
{
    StrandPast *past = strand->past;
    g_autoptr(GByteArray) words = g_byte_array_new();
    const Print print = print_of(strand, target, words);
    const gboolean first = strand->looks == 0 || past->kind == POSE_UNREAD;
    const gboolean novel = remember(past, &print);
    const gboolean returned = past->kind == POSE_CALL && !prints_agree(&past->last, &print);
    const gboolean copying = strand->pose.kind == POSE_CALL && is_copying(strand, target);
    strand->wants_registers = strand->pose.kind == POSE_PARKED && strand->wait.timed && words->len;
    strand->lacks_registers = strand->wants_registers && strand->pose.thread->spared;
    const gboolean stack_differs = print.stack != past->last.stack;
    past->last = print;
    const Motion if_novel = is_polling(&strand->pose) || may_doze(strand)
                                ? compare_count(strand, &print, g_steal_pointer(&words))
                                : MOTION_MOVED;
    if (first)
        return MOTION_UNSURE;
    if (!strand->ran)
        return MOTION_STILL;
    strand->wants_registers &= !(novel && stack_differs && if_novel == MOTION_MOVED);
    return returned || copying ? MOTION_MOVED : novel ? if_novel : MOTION_STILL;
}

/* Where it is within a loop is left out. */
static Motion compare_running(Strand *strand, Target *target)
{
    StrandPast *past = strand->past;
    const Trace *trace = strand->pose.thread->trace;
    Registers registers = trace->registers;
    registers.values[REGISTER_PC] = 0;
    const gboolean leaf_is_own = trace->stack->user == &trace->stack->frames[trace->stack->depth - 1];
    g_autoptr(GByteArray) bytes =
        live_stack(strand, registers.values[REGISTER_SP] - (leaf_is_own ? RED_ZONE_SIZE : 0));
    const guint64 hash = hash_mix(memory_hash(registers.values, sizeof registers.values),
                                  memory_hash(bytes->data, bytes->len));
    const gboolean novel = recent_add(&past->fleeting, hash_frames_beyond_copy(&strand->pose, target, hash));
    if (past->kind == POSE_CALL && !strand->pose.callback)
        return MOTION_MOVED;
    /* A loop may keep its whole state in floating-point registers, which only a stop shows. One that is
     * spared makes system calls, and so has to keep it in memory. */
    strand->wants_registers = !novel || (trace->vector_hash && past->streak + 1 < NOVEL_STREAK);
    const gboolean novel_vectors = trace->vector_hash && recent_add(&past->vectors, trace->vector_hash);
    strand->lacks_registers = !novel && !trace->vector_hash && !strand->pose.thread->spared;
    return novel || novel_vectors || strand->lacks_registers ? MOTION_UNSURE : MOTION_STILL;
}

static Motion motion_of(Strand *strand, Target *target)
{
    switch (strand->pose.kind) {
    case POSE_UNREAD:
        return strand->ran ? MOTION_UNSURE : MOTION_STILL;
    case POSE_CLOCK: /* a loop that watches the clock will end by it */
        return strand->ran && strand->looks ? MOTION_MOVED : MOTION_STILL;
    case POSE_RUNNING:
        return compare_running(strand, target);
    default:
        return compare_waiting(strand, target);
    }
}

static void compare_variables(Strand *strand)
{
    StrandPast *past = strand->past;
    const guint64 before = past->variables;
    if (strand->motion == MOTION_MOVED)
        past->variables = 0;
    else if (strand->pose.kind != POSE_UNREAD && (strand->ran || !before))
        past->variables = python_fingerprint(strand->pose.thread->trace);
    strand->variables_moved = before && past->variables && past->variables != before;
}

/* Since the call before. */
static guint64 count_sleeps(Strand *strand, pid_t pid)
{
    g_autofree char *status = proc_read(pid, strand->tid, "status", NULL);
    const guint64 before = strand->past->sleeps;
    strand->past->sleeps = (guint64)proc_number(status, "voluntary_ctxt_switches", 0);
    return strand->past->sleeps - before;
}

/* Anyone's look wakes a thread too, unless it waits for a disk. But that makes it sleep twice, in the stop
 * and after it, where an event makes it sleep once. */
static gboolean is_woken_by_event(const Strand *strand, guint64 sleeps)
{
    return strand->wait.kind == WAIT_DISK || sleeps % TURNS_OF_A_LOOK || sleeps > strand->turns_of_looks;
}

void strand_compare(Strand *strand, pid_t pid, Target *target)
{
    StrandPast *past = strand->past;
    const PoseKind kind = strand->pose.kind;
    read_schedule(strand, pid);
    past->polls = (guint8)(past->polls << 1 | is_polling(&strand->pose));
    const guint looks = MIN(strand->looks + 1, 8);
    strand->polling = (guint)__builtin_popcount(past->polls) * 8 >= looks * 5;
    strand->lacks_registers = FALSE;
    strand->motion = motion_of(strand, target);
    const gboolean telling = kind != POSE_UNREAD && !strand->lacks_registers;
    if (strand->motion == MOTION_UNSURE && telling && past->streak + 1 >= NOVEL_STREAK)
        strand->motion = MOTION_MOVED;

    compare_variables(strand);

    const gboolean endless = strand->wait.kind != WAIT_NONE && !strand->wait.timed && !was_stopped(strand) &&
                             strand->pose.thread->state != 'T';
    strand->woken = past->endless && endless && strand->turns;
    const guint64 sleeps = endless && (strand->woken || !past->endless) ? count_sleeps(strand, pid) : 0;
    if (strand->woken && is_woken_by_event(strand, sleeps))
        strand->motion = MOTION_MOVED;
    if (!strand->starved && telling)
        past->streak =
            strand->motion == MOTION_STILL || strand->motion == MOTION_COUNTING ? 0 : past->streak + 1;
    past->endless = endless;
    past->kind = kind == POSE_UNREAD ? past->kind : kind;
    strand->looks++;
}

gboolean strand_only_looked_at(const Strand *strand)
{
    return was_stopped(strand) && strand->turns <= TURNS_OF_A_LOOK;
}

gboolean strand_works_between_waits(const Strand *strand)
{
    /* On a busy machine, the mere waking for a look can be charged with milliseconds. */
    if (strand->was_parked && strand_only_looked_at(strand))
        return FALSE;
    if (strand->woken && strand->cpu < COSTLIEST_LOOK * strand->turns)
        return FALSE;
    return strand->wait.kind != WAIT_NONE && strand->pose.kind == POSE_PARKED &&
           strand->pose.habit != HABIT_TEAM && strand->cpu >= WORK_PER_TURN * MAX(strand->turns, 3) / 3 * 2;
}
