/* A step's waits as a list for people and programs, in which equal waits share an entry. */
#pragma once

#include "backend/judge/wait_graph.h"

/* It borrows from the graph. */
typedef struct {
    RankSet *ranks;
    const Rank *first;
    EdgeKind kind;
    const char *call; /* NULL outside communication */
    RankSet *targets; /* NULL if they are not known, or are no ranks */
    gint32 offset;    /* if not 0, each of the ranks waits only for the one so far above it, going round */
    gboolean any;     /* one of the targets is enough */
    gboolean unsure;  /* it waits for some of them, but maybe not for all */
    gint32 tag;
    gint32 root;
    gint64 bytes;                     /* unknown if its ranks or messages differ in that */
    const Communicator *communicator; /* may be NULL, like the next */
    const char *object;               /* the lock, file or child, in words */
} RankWait;

/* RankWait, by first rank. With `fold`, waits at different places stay apart, and regular patterns are
 * joined. */
GPtrArray *wait_list(const WaitGraph *graph, gboolean fold);

/* The folded list, with only the waits that are known to lead to ranks. Those that concern a suspect come
 * first. */
GPtrArray *wait_list_seen(const WaitGraph *graph);

/* These append raw text: "the one before", "ranks 4,6", "any of ranks 0-7" or the object; and
 * "MPI_Recv, tag 41, on "halo" (solve.c:88)". */
void rank_wait_append_target(GString *text, const RankWait *wait);
void rank_wait_append_how(GString *text, const RankWait *wait);

/* "ranks 4-63 each wait for the one before, in MPI_Recv, tag 0, on MPI_COMM_WORLD (ring.c:9)". */
void rank_wait_append_sentence(GString *text, const RankWait *wait);
