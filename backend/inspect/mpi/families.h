/* The families of MPI libraries that can be read. */
#pragma once

#include "backend/inspect/mpi/library.h"

extern const Family open_mpi_family;
extern const Family mpich_family; /* with Intel MPI and MVAPICH */
