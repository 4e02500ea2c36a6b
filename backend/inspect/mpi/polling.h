/* Finds a loop of the program's own round MPI_Test, MPI_Iprobe and their like, by letting it turn. */
#pragma once

#include "backend/inspect/mpi/library.h"

enum {
    AWAITED_LIMIT = 4096, /* requests of one call or loop */
};

typedef struct {
    guint64 comm; /* a handle */
    gint32 peer;
    gint32 tag;
} Probe;

/* What it asks for in vain. */
typedef struct {
    const char *name; /* interned, of one of its calls; NULL if there is no such loop */
    GArray *requests; /* guint64 handles */
    GArray *probes;   /* Probe */
    gboolean any;     /* one of them may end it */
} PollingLoop;

/* From where the replica stands outside the library. With `asleep`, that is in a sleep, which must be part of
 * the loop. The replica is left in the loop, or else restored. */
void polling_find(MpiLibrary *library, gboolean asleep, PollingLoop *loop);
void polling_clear(PollingLoop *loop);
