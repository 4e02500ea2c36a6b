/* Asks a rank's own MPI library, in a replica, what the rank waits for and what its queues hold. */
#pragma once

#include "backend/inspect/replica/replica.h"
#include "backend/inspect/unwind/unwinder.h"
#include "backend/model/mpi_state.h"

/* What has been learnt of libraries, for all the ranks of a node. */
typedef struct MpiKnowledge MpiKnowledge;

/* One rank, over the few looks of one reading. */
typedef struct Inquiry Inquiry;

MpiKnowledge *mpi_knowledge_new(Unwinder *unwinder);
void mpi_knowledge_free(MpiKnowledge *knowledge);

/* NULL if the process has no MPI library. Both must outlive it. */
Inquiry *inquiry_new(MpiKnowledge *knowledge, Target *original);
void inquiry_free(Inquiry *inquiry); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Inquiry, inquiry_free)

/* Whether its library is of a family that can be asked. */
gboolean inquiry_is_possible(const Inquiry *inquiry);

/* One look, at the thread as a capture found it in system call `syscall`, or -1. The replica is the same for
 * each. Without `with_call`, only the queues are read. The messages are sorted. If the library gives no
 * answer, the state has an obstacle and no communicators. */
MpiState *inquiry_look(Inquiry *inquiry, Replica *replica, const Trace *trace, glong syscall,
                       gboolean with_call);
