/* One pass over a step's ranks that sorts them into a few groups, from which the verdict is drawn. */
#pragma once

#include "backend/judge/limits.h"
#include "backend/judge/wait_search.h"
#include "backend/model/calls.h"

typedef enum {
    /* It has been still for the window, and this is how. */
    STANDING_CRASHED,
    STANDING_STOPPED,
    STANDING_BLOCKED, /* on something that is no other rank's message */
    STANDING_LOOPING, /* spins, or sleeps and tries again */
    STANDING_PEER,    /* waits for another process without a communication library */
    STANDING_GPU,
    STANDING_CALLING, /* waits in a communication call */
    /* It gets somewhere, or will. */
    STANDING_WORKING,
    STANDING_CARRYING, /* only messages move, and they may be those of its neighbours on the node */
    STANDING_SLEEPING,
    STANDING_DUMPING,
    /* Too little is known. */
    STANDING_PENDING,
    STANDING_BLIND,  /* its stack cannot be read, or it gets no turn on a processor */
    STANDING_UNSEEN, /* its node does not answer */
    STANDING_ABSENT, /* it has ended, or is on none of the nodes */
    STANDING_COUNT,
} Standing;

/* Sets of standings. */
enum {
    IN_CRASHED = 1 << STANDING_CRASHED,
    IN_STOPPED = 1 << STANDING_STOPPED,
    IN_BLOCKED = 1 << STANDING_BLOCKED,
    IN_LOOPING = 1 << STANDING_LOOPING,
    IN_PEER = 1 << STANDING_PEER,
    IN_GPU = 1 << STANDING_GPU,
    IN_CALLING = 1 << STANDING_CALLING,
    IN_WORKING = 1 << STANDING_WORKING,
    IN_CARRYING = 1 << STANDING_CARRYING,
    IN_SLEEPING = 1 << STANDING_SLEEPING,
    IN_DUMPING = 1 << STANDING_DUMPING,
    IN_PENDING = 1 << STANDING_PENDING,
    IN_BLIND = 1 << STANDING_BLIND,
    IN_UNSEEN = 1 << STANDING_UNSEEN,
    IN_ABSENT = 1 << STANDING_ABSENT,
    IN_STILL = IN_WORKING - 1,
    IN_VISIBLE = IN_UNSEEN - 1,
};

/* Ranks that stand alike. */
typedef struct {
    /* What they share. */
    const Stack *class; /* NULL for ranks that move, or have no stack */
    guint8 standing;
    guint8 wait;
    guint16 marks;
    guint16 signs; /* those seen lately */
    guint16 held;  /* whether their wait ends at another rank */

    CallKind call;
    const Rank *first; /* NULL if they were never seen */
    RankSet *ranks;
} Group;

typedef struct {
    const Step *step;
    double now;
    double window;
    double hung_for;
    double nccl_after;
    GPtrArray *groups; /* Group, by standing and then the smallest first */
    WaitGraph *graph;  /* NULL if no wait of a rank is known to lead to another; so is the next */
    WaitSearch *search;
    guint counts[STANDING_COUNT];
    double watched;      /* seconds since the first look at any rank */
    double still_for;    /* the least of the ranks that are still or asleep */
    double held_up_for;  /* the least of those that are still, if any are */
    double pause;        /* the least Life.pause of the live ranks: the whole step has paused no longer */
    double last_end;     /* when the rank that ended last was last seen; 0 if none was */
    gboolean lacks_mpi;  /* see Verdict */
    guint steady_movers; /* working ranks that have moved more than once */
} Tally;

Tally *tally_take(const Step *step, double now, const JudgeLimits *limits);
void tally_free(Tally *tally);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tally, tally_free)

/* Which groups to take: those that pass every test that is not 0. */
typedef struct {
    guint standings;
    guint calls;   /* a bit per CallKind */
    guint marks;   /* all of them */
    guint without; /* none of these marks */
} Filter;

gboolean group_passes(const Group *group, Filter filter);
guint tally_count(const Tally *tally, guint standings);
guint tally_count_where(const Tally *tally, Filter filter);

/* The caller frees. */
RankSet *tally_ranks(const Tally *tally, Filter filter);

/* The rank that the kernel shows behind this one's wait, or NULL. */
const Rank *tally_holder(const Tally *tally, guint rank);

/* NULL if no group passes. */
const Group *tally_largest(const Tally *tally, Filter filter);
