/* One thread from look to look: whether it ran, and whether its fingerprint moved. */
#pragma once

#include "backend/judge/position.h"
#include "backend/judge/recent.h"
#include "backend/model/look.h"
#include "backend/model/observation.h"

typedef enum {
    MOTION_STILL,
    MOTION_UNSURE,   /* a first sight, or one that a spinning loop might also give */
    MOTION_COUNTING, /* only a counter has moved, in what may be a polling loop */
    MOTION_MOVED,
} Motion;

typedef struct {
    WaitKind kind;
    gint32 target;  /* the child or thread that it waits for, or the mutex's owner; 0 if unknown */
    gboolean timed; /* it ends by itself, or may */
    double seconds; /* at most this far from now, if that is known */
    gboolean shared;
} Wait;

typedef struct {
    gint64 site;
    gint64 frames;
    gint64 registers;
    gint64 known; /* which registers; only prints that know the same ones can be told apart by them */
} Fingerprint;

/* What is kept of earlier looks, for thread_history.c alone. */
typedef struct {
    Fingerprint prints[12];
    guint print_count;
    Fingerprint last;
    gint64 variables;
    PositionKind kind;
    gboolean endless; /* it was in a wait that only an event can end */
    gint64 cpu;
    gint64 turns;
    gint64 sleeps;
    gint64 looked_at;
    gint64 site;
    guint streak; /* of looks that were not still */
    guint streak_needed;
    guint8 polls; /* a bit for each of the last looks, as in the next two */
    guint8 repeats;
    guint16 busy_looks;
    Recent sites;
    Recent contexts;
    Recent vectors;
} ThreadPast;

/* Starts as zeros, but for its id. */
typedef struct {
    gint32 tid;
    /* These tell of the latest look. */
    Observation *seen; /* borrowed for that look */
    char state;
    Position position;
    Wait wait;
    Motion motion;
    guint64 cpu;              /* nanoseconds since the look before */
    guint64 turns;            /* times that it was given a processor since then, even if only for a look */
    gint64 step;              /* of its counter, if it is counting */
    gboolean ran;             /* or may have */
    gboolean stopped;         /* for this look */
    gboolean was_blocked;     /* at the look before */
    gboolean variables_moved; /* those of its interpreter */
    gboolean starved;         /* it wanted a processor and hardly got one */
    gboolean polling;         /* it is nearly always found yielding, or in a call such as MPI_Test */
    gboolean wants_registers; /* its fingerprint lacks some unless it is stopped */
    gboolean lacks_registers; /* so this look cannot show that it is still */
    gboolean woken;           /* it has run, and is back in a wait that has no time-out */
    gboolean works_between_waits; /* it is found asleep, but keeps using processor time */
    guint looks;
    ThreadPast past;
} ThreadHistory;

/* Takes in an observation of the thread, as far as `position` and `wait`. */
void thread_history_see(ThreadHistory *thread, Observation *seen);

/* Sets the rest, by comparing that observation with earlier ones. `now` is in microseconds. */
void thread_history_compare(ThreadHistory *thread, gint64 now);

/* Whether it is in a sleep as short as those of a polling loop. */
gboolean thread_dozes(const ThreadHistory *thread);

/* Whether it was stopped for this look, and has had no more turns than that takes. */
gboolean thread_only_looked_at(const ThreadHistory *thread);

/* Whether a thread that is found asleep has used more processor time since the look before than waking takes.
 */
gboolean thread_was_busy_between_waits(const ThreadHistory *thread);

/* Whether a counter that has made this step in that much processor time counts the turns of a tight loop. */
gboolean step_is_spin(gint64 step, guint64 cpu_nanoseconds);
