/* An uncaught exception leaves no Python frame behind, only its traceback in the job's output. */
#pragma once

#include <glib.h>

/* "ValueError: bad batch, in check, train.py:18" for the last traceback in `output`, by its innermost line of
 * the user's own code; NULL if there is none. Lines may carry a launcher's label. Raw; the caller frees. */
char *traceback_describe(const GString *output);
