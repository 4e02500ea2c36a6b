/* A judgement of one step, as data. backend/judge makes it. */
#pragma once

#include "rmgr/base/rankset.h"

/* From best to worst. */
typedef enum {
    VERDICT_PROGRESSING,
    VERDICT_UNKNOWN,
    VERDICT_SLOW,
    VERDICT_HUNG,
    VERDICT_KIND_COUNT,
} VerdictKind;

/* The causes that other code acts on. */
#define CAUSE_WAITING_OUTSIDE "waiting-outside"
#define CAUSE_HELD_UP "held-up"

/* Ranks in one collective, and the members that it waits for. */
typedef struct {
    RankSet *waiting;
    RankSet *absent;
} Absence;

/* Owns its members; only `basis` may be NULL. Its text holds outside names, raw. */
typedef struct {
    VerdictKind kind;
    gboolean settled;   /* FALSE while more watching is needed before anything can be said */
    gboolean lacks_mpi; /* some rank stands still in an MPI call, and its MPI state was not read */
    char *cause;        /* a stable word */
    char *basis;   /* "observed", or "inferred" if the blame is a guess; NULL if a snapshot does not say */
    char *summary; /* one plain sentence */
    GPtrArray *evidence;   /* char * */
    RankSet *suspects;     /* empty when no single rank is to blame */
    GArray *absences;      /* Absence */
    double window;         /* seconds of watching that it rests on */
    double held_for;       /* seconds for which it has been true, as far as was seen */
    gboolean has_no_waits; /* the job moves and no rank's peer is known, so there are none to list */
    gboolean wants_nccl;   /* it rests on Step.nccl, or waits for it */
} Verdict;

Verdict *verdict_new(VerdictKind kind, const char *cause, const char *summary);
void verdict_free(Verdict *verdict);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Verdict, verdict_free)

const char *verdict_kind_name(VerdictKind kind);
