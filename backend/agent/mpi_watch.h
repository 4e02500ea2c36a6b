/* When each rank's MPI state is read, and for how long it is kept. */
#pragma once

#include "backend/agent/mpi_reader.h"
#include "backend/model/look.h"
#include "backend/protocol/request.h"

/* One for each rank. Start it zeroed. */
typedef struct {
    MpiState *state;
    Queues read_for;
    guint tries;
    gint64 still_since; /* monotonic, like the next */
    gint64 read_at;
    gint64 cost; /* of that reading, in microseconds */
} MpiWatch;

/* One round of looks at a node's ranks. */
typedef struct {
    MpiReader *reader;
    guint ranks;
    gint64 spent; /* on reading, in microseconds */
} MpiRound;

void mpi_watch_clear(MpiWatch *watch);

/* Gives the look the rank's state, if `wanted` covers it. `tid` is the thread at which its wait ends. */
void mpi_watch_look(MpiWatch *watch, MpiRound *round, Queues wanted, Tracee *tracee, pid_t tid, Look *look);
