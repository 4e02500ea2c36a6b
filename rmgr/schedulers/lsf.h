/* What lsf-rms borrows from LSF. */
#pragma once

#include "rmgr/schedulers/fields.h"

/* As io_run, but an empty queue gives empty output. */
CommandResult *lsf_run_bjobs(Io *io, const char *const *argv, GError **error);

gboolean lsf_act(Io *io, const char *job, JobAction action, GError **error);
