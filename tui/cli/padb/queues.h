/* A step's message queues, printed as padb prints them. */
#pragma once

#include "backend/model/job.h"
#include "tui/cli/padb/options.h"

/* `only` may be NULL. Leaves out ranks whose state has not been read. */
void padb_format_queues(const Step *step, const RankSet *only, PadbShape shape, GString *out);
