/* MPI's waits in the verdict's words. Each function appends raw text. */
#pragma once

#include "backend/judge/wait_graph.h"

/* "rank 5", "ranks 0-4,7"; cut short if it is long. */
void words_ranks(GString *text, const RankSet *ranks);

/* MPI_COMM_WORLD; "halo", in quotes; communicator 3 of ranks 0-3. */
void words_communicator(GString *text, const Communicator *communicator);

/* ", tag 41, on MPI_COMM_WORLD", without what is not known. */
void words_envelope(GString *text, gint32 tag, const Communicator *communicator);

/* " (solve.c:88)", or " (in solve)" without source lines; nothing if that is not known either. */
void words_place(GString *text, const Rank *rank);

/* The name of the call that the rank is in, or NULL. */
const char *words_call_of(const Rank *rank);

/* "MPI_Bcast with root 0 on MPI_COMM_WORLD (solve.c:88)", for a rank that is in a call. */
void words_call(GString *text, const WaitGraph *graph, guint rank);

/* The ranks, the verb for one or for many of them, and the call of the first. */
void words_ranks_in_call(GString *text, const WaitGraph *graph, const RankSet *ranks, const char *one,
                         const char *many);

/* "all_reduce of Float[4,3] (train.py:9)", without what is not known. */
void words_collective(GString *text, const Collective *collective);

/* "rank 2 waits in MPI_Recv for rank 6, tag 41, on "halo" (solve.c:88)", for a receive or a send. */
void words_edge(GString *text, const WaitGraph *graph, guint rank, const Edge *edge);
