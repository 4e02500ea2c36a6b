/* A step's ranks grouped by stack, and those that have none grouped by the reason. */
#pragma once

#include "backend/model/job.h"

typedef struct {
    const RankSet *ranks; /* only these; NULL for all */
    gboolean threads;     /* every thread's stack, where known, and not only the main one's */
    gboolean full;        /* compare whole stacks, and not only down to the communication call */
} ClassOptions;

typedef struct {
    Stack *stack;
    RankSet *ranks;
    gboolean crashed; /* one of them has */
    guint threads;    /* how many threads of those ranks are here */
    RankSet *gil;     /* the ranks whose GIL is held by a thread here; NULL if there are none */
} Class;

typedef struct {
    RankSet *ranks;
    char *reason;
} Missing;

/* An array of Class, the largest first. `options` may be NULL. */
GPtrArray *classes_of(const Step *step, const ClassOptions *options);

/* An array of Missing: ranks of `only` (NULL for all) that have no current stack. */
GPtrArray *classes_missing(const Step *step, const RankSet *only);
