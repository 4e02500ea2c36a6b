/* A process's threads, and the one among them that its main thread's wait ends at. */
#pragma once

#include "backend/judge/thread_history.h"

typedef struct {
    GHashTable *known; /* tid -> ThreadHistory */
    /* These tell of the latest look. */
    Observation *process; /* borrowed for that look */
    GPtrArray *threads;   /* ThreadHistory of those that were captured, the main one first */
    GPtrArray *chain;     /* ThreadHistory: the main one, the one that it waits for, and so on */
    ThreadHistory *first;
    ThreadHistory *lead; /* the last of the chain */
    gboolean changed;    /* a thread began or ended since all were last captured */
    gboolean whole;      /* all were captured */
} ThreadTable;

ThreadTable *thread_table_new(void);
void thread_table_free(ThreadTable *table);

/* FALSE if the observation holds no thread. */
gboolean thread_table_see(ThreadTable *table, Observation *process);

/* Whether any of the process's threads might end the lead's wait. */
gboolean thread_table_wait_is_open(const ThreadTable *table);
