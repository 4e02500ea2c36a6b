/* `ranktop ps`, which other commands fall back on where there is no terminal. */
#pragma once

#include "backend/model/model.h"
#include "tui/cli/command.h"

typedef struct {
    const char *universe;
    const char *job;
    const char *ranks;
    const char *snapshot;
    gboolean nodes;
    gboolean dump;
    gboolean ended;
    gboolean no_ranks;
} PsChoices;

int ps_print(const Invocation *invocation, const PsChoices *choices, GError **error);

/* What is to be printed. */
typedef struct {
    const Model *model;
    const PsChoices *choices;
    GPtrArray *universes;
    const Job *job;       /* only this one, or NULL */
    const char *step;     /* only this one, or NULL */
    const RankSet *ranks; /* only these, or NULL */
    GPtrArray *array;     /* only these jobs, or NULL */
} PsScope;

/* The jobs of a universe, and the ranks of a job, that are in scope. The caller frees the arrays. */
GPtrArray *ps_jobs(const PsScope *scope, const Universe *universe);
GPtrArray *ps_ranks(const PsScope *scope, const Job *job);

void ps_print_text(const PsScope *scope);
void ps_print_json(const PsScope *scope);
