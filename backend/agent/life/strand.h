/* One thread from look to look: whether it ran, and whether its fingerprint moved.
 *
 * The fingerprint is the stack from the anchor frame outwards, with the registers that this frame will get
 * back. Loop counters live there; a library's polling does not. */
#pragma once

#include "backend/agent/life/drift.h"
#include "backend/agent/life/pose.h"
#include "backend/agent/life/wait.h"

typedef enum {
    MOTION_STILL,
    MOTION_UNSURE,   /* a first sight, or one that a spinning loop might also give */
    MOTION_COUNTING, /* only a counter has moved, in what may be a polling loop */
    MOTION_MOVED,
} Motion;

typedef struct StrandPast StrandPast;

typedef struct {
    pid_t tid;
    /* These tell of the latest look. */
    Pose pose;
    Wait wait;
    Motion motion;
    guint64 cpu;              /* nanoseconds since the look before */
    guint64 turns;            /* times that it was given a processor since then, even if only for a look */
    guint64 turns_of_looks;   /* the most of those that looks, ours and others', could account for */
    gint64 step;              /* of its counter, if it is counting */
    gboolean ran;             /* or may have */
    gboolean was_parked;      /* at the look before */
    gboolean variables_moved; /* those of its interpreter */
    gboolean starved;         /* it wanted a processor and hardly got one */
    gboolean polling;         /* it is nearly always found yielding, or in a call such as MPI_Test */
    gboolean wants_registers; /* its fingerprint lacks some unless it is stopped */
    gboolean lacks_registers; /* so this look cannot show that it is still */
    gboolean woken;           /* it has run, and is back in a wait that has no time-out */
    guint looks;
    StrandPast *past;
} Strand;

Strand *strand_new(pid_t tid);
void strand_free(Strand *strand);

/* Takes in a capture of the thread, as far as `pose` and `wait`. */
void strand_see(Strand *strand, pid_t pid, Target *target, const ThreadCapture *thread);

/* Sets the rest, by comparing that capture with earlier ones. */
void strand_compare(Strand *strand, pid_t pid, Target *target);

/* The LoopTraits of the place where it is parked. */
guint strand_loop(Strand *strand, pid_t pid, Tracee *tracee);

/* Whether it is in a sleep as short as those of a polling loop. */
gboolean strand_dozes(const Strand *strand);

/* Whether it was stopped for this look, and has had no more turns than that takes. */
gboolean strand_only_looked_at(const Strand *strand);

/* Whether a thread that is found asleep has been working in between, to judge by its processor time. */
gboolean strand_works_between_waits(const Strand *strand);
