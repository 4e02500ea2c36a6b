/* What NCCL's status service says of a step. Every rank number is the step's, not a communicator's. */
#pragma once

#include "backend/model/group_state.h"

#define NCCL_LARGEST_COUNT 0x1p53

enum {
    NCCL_COUNT_LIMIT = 256, /* different counts in one counter */
};

typedef struct {
    guint64 launched;
    guint size;     /* how many have this count */
    RankSet *ranks; /* those of them that NCCL names and that are the step's */
} NcclCount;

/* How often the members of one communicator have launched one kind of collective. */
typedef struct {
    char *communicator; /* its hash, as in NCCL's log */
    char *operation;    /* "AllReduce"; "collective" before NCCL 2.26 */
    GArray *counts;     /* NcclCount, the highest first */
} NcclCounter;

/* One answer. Owns its members. */
typedef struct {
    GPtrArray *counters; /* NcclCounter, by name. NCCL's text has only those whose counts differ */
    guint largest;       /* the size of the largest communicator */
    RankSet *silent;     /* members that NCCL cannot reach, or takes for dead */
    gboolean strangers;  /* some of those are no process that ranktop has seen */
    RankSet *failed;     /* members with an error of their own, and not a peer's */
    char *error;         /* the first of those, else a peer's: "System error"; or NULL */
} NcclAnswer;

typedef enum {
    NCCL_ASKING,
    NCCL_AGREED,   /* the last two answers are the same */
    NCCL_ADVANCED, /* their counts differ */
    NCCL_FAILED,
} NcclState;

/* What has been learnt while a step has been still. Owns its members. */
typedef struct {
    NcclState state;
    NcclAnswer *answer; /* the last; may be NULL while asking, or after a failure */
    GPtrArray *groups;  /* GroupState by rank: agreed counts, a group for each counter; or NULL */
    char *obstacle;     /* why it failed, with the cure */
    double busy_until;  /* model clock: until then, the ranks' traffic may be the answer being gathered */
} NcclStatus;

NcclAnswer *nccl_answer_new(void);
void nccl_answer_free(NcclAnswer *answer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NcclAnswer, nccl_answer_free)

NcclCounter *nccl_answer_add_counter(NcclAnswer *answer, const char *communicator, const char *operation);

/* Finds or adds. The result lasts until the next call. */
NcclCount *nccl_counter_at(NcclCounter *counter, guint64 launched);

/* Takes an answer, and compares it with the one before. */
void nccl_status_take(NcclStatus *status, NcclAnswer *answer);

/* Brings `groups` up to date. There are none if NCCL did not name all the ranks whose counts differ. */
void nccl_status_make_groups(NcclStatus *status, guint step_size);

void nccl_status_fail(NcclStatus *status, const char *obstacle);
void nccl_status_free(NcclStatus *status);
