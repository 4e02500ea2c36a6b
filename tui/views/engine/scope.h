/* The steps and ranks that a scope stands for. */
#pragma once

#include "backend/model/model.h"

/* What a view is about. Each member narrows those before it, and may be NULL. */
typedef struct {
    Universe *universe;
    Job *job;
    const char *step; /* its id, interned */
    RankSet *only;    /* a view keeps its own copy */
    Rank *rank;
} Scope;

Scope scope_of_job(Job *job);
void scope_set_step(Scope *scope, const Step *step);
void scope_set_rank(Scope *scope, Rank *rank);

/* The step that it names, else its job's current ones. The caller frees the array. */
GPtrArray *scope_steps(const Scope *scope);

/* The one of those with the worst verdict; NULL if there is none. */
Step *scope_step(const Scope *scope);

/* Moves to the job's next or previous current step. */
void scope_cycle_step(Scope *scope, int direction);

/* Its rank, else the first suspect, else the first rank seen; NULL if none was. */
Rank *scope_rank(const Scope *scope);

/* The nearest rank seen after or before this one, going round. */
Rank *rank_neighbour(Rank *rank, int direction);

/* Appends the ranks that were seen, of those in `only` (NULL for all). */
void step_collect(const Step *step, const RankSet *only, GPtrArray *ranks);

/* The ranks that a hung or slow verdict names; else NULL. */
const RankSet *step_suspects(const Step *step);
gboolean rank_is_suspect(const Rank *rank);

/* Changes whenever another rank of the step is seen. */
guint step_seen(const Step *step);

/* "rank 5" or "ranks 0-4,6-7", shortened if long. The caller frees. */
char *ranks_phrase(const RankSet *ranks);
