/* The calls of the libraries for one-sided communication: OpenSHMEM, gfortran's coarrays and GASNet. */
#pragma once

#include "backend/model/call_kind.h"
#include "backend/model/frame.h"

/* "shmem_barrier_all" for pshmem_barrier_all and its Fortran spellings; else NULL. The caller frees. */
char *pgas_canonical_name(const char *symbol);

/* As call_kind. */
CallKind pgas_call_kind(const Frame *frame);

/* By a module's base name, which may be NULL. */
gboolean pgas_is_library(const char *module);
