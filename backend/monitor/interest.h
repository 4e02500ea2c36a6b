/* What a monitor's client wants kept fresh. Agents run only where it needs them. */
#pragma once

#include "backend/model/model.h"
#include "backend/model/observation.h"
#include "backend/protocol/request.h"

typedef struct {
    double seconds;     /* 0 for no profile */
    const char *step;   /* its id, interned; NULL for all */
    guint round;        /* another number starts it anew */
    gboolean live;      /* its sums are shown as they grow */
    gboolean cut_short; /* end it now, and keep it */
} ProfileInterest;

typedef struct {
    Job *job;                 /* the job in focus, or NULL */
    Depth depth;              /* for that job */
    gboolean threads;         /* also its threads' stacks */
    gboolean by_name;         /* the user asked for its stacks; see Watch */
    Queues queues;            /* for that job; a hung one gets QUEUES_OF_WAITERS anyway */
    Depth others;             /* for the user's other running jobs */
    const char *array;        /* if set, those are only the tasks of this array */
    gboolean nodes;           /* ask schedulers for their nodes */
    gboolean steps;           /* ask schedulers for their steps */
    gboolean usage;           /* the load of every node that has an agent; the job's usage and findings */
    gboolean ended;           /* ask their histories, once, for the jobs that ended lately */
    gboolean urgent;          /* someone waits for the answer: look as often and as widely as is useful */
    gboolean job_only;        /* the faults of other jobs' schedulers are not problems */
    gboolean schedulers_only; /* start no agent, not even on this machine */
    double slow_for;          /* as in JudgeLimits */
    ProfileInterest profile;  /* of the job in focus */
    /* If set, it gets every observation of the job in focus, after the rank has the look that came of it. */
    void (*observed)(const Rank *rank, const Observation *observation, gpointer data);
    gpointer data;
} Interest;
