/* The variables of a step's ranks, for `stack --locals` and padb. `only` may be NULL. */
#pragma once

#include "tui/cli/session.h"

/* Returns once every rank has its variables, is lost, or has had its time. */
void stack_fetch_variables(const Session *session, const Step *step, const RankSet *only,
                           gboolean all_threads);

/* Tells on stderr why variables are missing, each reason once. Returns whether every rank was read. */
gboolean stack_note_variables(const Step *step, const RankSet *only);
