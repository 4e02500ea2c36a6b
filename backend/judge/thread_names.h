/* Tells the threads of a merged stack apart: whose they are, and what they are called. */
#pragma once

#include "backend/model/job.h"

/* In the order in which threads are shown. */
typedef enum {
    THREAD_MAIN,
    THREAD_OF_PROGRAM,
    THREAD_OF_LIBRARY, /* MPI's, the network's or a GPU driver's */
} ThreadKind;

enum {
    THREAD_NAMES_KEPT = 4,
};

/* Which threads have a stack. Starts as zeros, which stand for none. */
typedef struct {
    guint32 threads;
    guint8 kinds; /* a bit per ThreadKind */
    guint8 count;
    char names[THREAD_NAMES_KEPT][sizeof((Thread *)NULL)->name]; /* distinct; not of main threads */
} ThreadNames;

ThreadKind thread_kind(const Thread *thread, const Rank *rank);
void thread_names_add(ThreadNames *names, const Thread *thread, const Rank *rank);
void thread_names_merge(ThreadNames *names, const ThreadNames *other);

/* "main thread", "threads named solver, writer", "library threads named async". The caller frees. */
char *thread_names_format(const ThreadNames *names);
