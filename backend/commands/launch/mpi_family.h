/* Which MPI a program was linked with, from the libraries that it names. */
#pragma once

#include "rmgr/starters/starter.h"

/* MPI_FAMILY_UNKNOWN for a script, a static program, or one that uses no MPI. */
MpiFamily mpi_family_of(const char *path);
