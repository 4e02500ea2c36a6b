/* A process's threads, and the one among them that its main thread's wait ends at. */
#pragma once

#include "backend/agent/life/strand.h"

typedef struct {
    pid_t pid;
    GHashTable *known; /* tid -> Strand */
    /* These tell of the latest look. */
    GPtrArray *strands; /* Strand that were captured, the main one first */
    GPtrArray *chain;   /* Strand: the main one, the one that it waits for, and so on */
    Strand *lead;       /* the last of the chain */
    gboolean changed;   /* a thread began or ended since all were last captured */
    gboolean whole;     /* the capture before this one took all threads too */
} Crew;

Crew *crew_new(pid_t pid);
void crew_free(Crew *crew);

/* FALSE if the capture holds no thread. */
gboolean crew_see(Crew *crew, const Capture *capture);

/* The way from the main thread to the lead, "its thread 78 (io), which is in flush, log.c:12", in words that
 * follow "waiting for"; NULL if there is nothing to tell. The caller frees. */
char *crew_describe_chain(const Crew *crew);

/* Whether any of the process's threads might end the lead's wait. */
gboolean crew_wait_is_open(const Crew *crew);
