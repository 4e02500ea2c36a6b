/* Whether some ranks hold up the others, by more than chance or a busy node would explain. */
#pragma once

#include "backend/model/job.h"

/* How one rank spent its time. */
typedef struct {
    guint32 number;
    float samples;
    float waiting; /* the share of its time in communication */
    float io;
    /* Parts of the time that passed, without that in which it was ready to run and had no CPU: */
    float span;       /* all its time */
    float least_work; /* all but communication, at least and at most */
    float most_work;
    gboolean starved; /* it often had no CPU */
} RankTimes;

typedef struct {
    RankSet *stragglers;
    guint others;
    double waiting; /* of the others */
    double speedup; /* if all had the same work */
} Imbalance;

/* An array of RankTimes, by rising number, from the last looks at ranks that were watched for `seconds`. */
GArray *rank_times_of_looks(const Step *step, double seconds);

/* NULL if there is none, or the samples are too few to tell. */
Imbalance *imbalance_find(const GArray *times);
void imbalance_free(Imbalance *imbalance);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Imbalance, imbalance_free)

/* Whether the looks so far would show imbalance or much I/O, if more were like them. */
gboolean looks_hint_at_waste(const Step *step, double gap);
