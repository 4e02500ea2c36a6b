/* Function names as their authors wrote them. */
#pragma once

#include <glib.h>

/* From a function's symbol and its name in the debug information, either of which may be NULL: "MPI_Barrier",
 * "solver::Grid::step", "halo::exchange" for a Fortran module's procedure, or "??". The caller frees. */
char *readable_name(const char *symbol, const char *source_name);
