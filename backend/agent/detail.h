/* What the screen of one rank shows. */
#pragma once

#include "backend/model/job.h"

#include <sys/types.h>

/* With no command line or environment unless its memory is `readable`. A pid of 0 gives an empty one. */
RankDetail *detail_read(pid_t pid, gboolean readable, gboolean reveal);

/* `assignment` is "NAME=value". The value is hidden unless it is a known scheduler or MPI setting that holds
 * no secret. The caller frees. */
char *detail_mask(const char *assignment);
