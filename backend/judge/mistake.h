/* A mistake in a program's use of MPI, as the graph of its waits shows it. */
#pragma once

#include "backend/judge/wait_search.h"

/* Owns its members. */
typedef struct {
    const char *cause; /* static; NULL if no mistake was found */
    RankSet *suspects;
    GString *sentence; /* raw */
    gboolean guessed;  /* another mistake, by other ranks, would look the same */
    gboolean mismatch; /* the message that a rank waits for nearly matches one that was sent */
} Mistake;

/* `search` follows all edges. The first is for receives and sends. The second is for a deadlock in which
 * every rank is in a collective, and the third for one that passes through a receive from any source. */
Mistake mistake_in_messages(const WaitSearch *search);
Mistake mistake_in_collectives(const WaitSearch *search);
Mistake mistake_in_wildcards(const WaitSearch *search);

/* For a collective whose operation, size or type differs between the members of a group. */
Mistake mistake_in_groups(const WaitGraph *graph);
