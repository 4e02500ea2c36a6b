/* A step's ranks grouped by stack, and those that have none grouped by the reason. */
#pragma once

#include "backend/judge/merged_variables.h"
#include "backend/judge/thread_names.h"
#include "backend/model/job.h"

typedef struct {
    const RankSet *ranks; /* only these; NULL for all */
    gboolean threads;     /* every thread's stack, where known, and not only the main one's */
    gboolean full;        /* compare whole stacks, and not only down to the communication call */
    gboolean variables;   /* where a rank has variables, take them and the stacks that came with them */
} ClassOptions;

typedef struct {
    Stack *stack;
    ThreadNames names; /* only with ClassOptions.threads */
    RankSet *ranks;
    gboolean crashed;  /* one of them has */
    guint threads;     /* how many threads of those ranks are here */
    RankSet *gil;      /* the ranks whose GIL is held by a thread here; NULL if there are none */
    GArray *variables; /* FrameVariables of its threads, naming the outermost frame of `stack`; or NULL */
} Class;

typedef struct {
    RankSet *ranks;
    char *reason;
} Missing;

/* An array of Class, the largest first. `options` may be NULL. */
GPtrArray *classes_of(const Step *step, const ClassOptions *options);

/* Appends the FrameVariables of one of the frames of its stack. */
void class_add_variables(const Class *class, const Frame *frame, GArray *frames);

/* An array of Missing: ranks of `only` (NULL for all) that have no current stack. */
GPtrArray *classes_missing(const Step *step, const RankSet *only);
