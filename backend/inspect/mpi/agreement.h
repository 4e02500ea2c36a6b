/* A look can go wrong, as the rank changes under it. So only what two looks agree on is believed. */
#pragma once

#include "backend/model/mpi_state.h"

/* Puts the sends and receives in an order that does not depend on where they were found. Unexpected messages
 * keep theirs, and come last. */
void mpi_state_sort(MpiState *state);

gboolean mpi_states_agree(const MpiState *a, const MpiState *b);

/* A new state with what both have. */
MpiState *mpi_states_common(const MpiState *a, const MpiState *b);
