/* A process that is a rank, with all that is kept about it between reports. */
#pragma once

#include "backend/agent/mpi_watch.h"
#include "backend/agent/process_table.h"
#include "backend/agent/sensors/sensors.h"
#include "backend/agent/torch_watch.h"
#include "backend/judge/progress.h"
#include "backend/protocol/reporter.h"

typedef struct {
    Entry *entry;
    Depth depth;            /* in: the deepest that any launch asks of it */
    gboolean wants_threads; /* in */
    gboolean by_name;       /* in: see Capture */
    gboolean recorded;      /* in: its observations are wanted, with all facts */
    Queues queues;          /* in */
    RankSample sample;      /* out: all but its number */
    Look look;

    /* Its own. */
    char *program, *cpus;
    GArray *threads;
    int pidfd;
    Tracee *tracee;
    Sensors *sensors;
    ProcessHistory *history;
    Observation *observation;
    MpiWatch mpi;
    TorchWatch torch;
    Errand *sounding;
    guint64 cpu_before;
    double age_before;
} Subject;

/* Counted references. */
Subject *subject_new(Entry *entry);
Subject *subject_ref(Subject *subject);
void subject_unref(Subject *subject);

/* For one that has gone: whether it is known how it ended. Its look then says so. */
gboolean subject_learn_ending(Subject *subject);

/* Looks at all of `subjects` (Subject) at once, each to its depth. */
void subjects_look(Capturer *capturer, MpiReader *reader, const GPtrArray *subjects);

/* Whether its memory can be read without waiting for a lock that it holds. */
gboolean subject_is_readable(Subject *subject);

/* Owned by the subject. */
Tracee *subject_tracee(Subject *subject, Capturer *capturer);

/* Every thread (Thread) with its stack, the main one first. Not a look: its signs of life stay as they are.
 */
GArray *subject_take_threads(Subject *subject, Capturer *capturer);
