/* Reads what a live rank waits for in MPI, and its queues, without harming it. See docs/queues.md. */
#pragma once

#include "backend/agent/capture/capture.h"
#include "backend/model/mpi_state.h"

/* One serves all of a node's ranks, since what it learns of a library holds for each of them. */
typedef struct MpiReader MpiReader;

/* `capturer` must outlive it. Use both from one thread, which must outlive it too. */
MpiReader *mpi_reader_new(Capturer *capturer);
void mpi_reader_free(MpiReader *reader); /* accepts NULL */

/* The wait of thread `tid`, and the queues of its process. NULL only if the process has no MPI library; what
 * could not be read is told in `obstacle`. It takes captures of its own, so pointers to the tracee's mappings
 * end here. */
MpiState *mpi_reader_read(MpiReader *reader, Tracee *tracee, pid_t tid);
