/* The results of a launch's stages, as text or JSON. */
#pragma once

#include "backend/commands/launch/stages.h"
#include "backend/commands/launch/submit.h"

/* Prints the result of the last stage that has run. `command` is the launcher's, for a dry run, or NULL. */
void launch_print(const Staging *staging, const char *command, gboolean json);

/* Prints the job's id or, with none, what would be submitted. */
void launch_print_batch(const BatchJob *job, const char *id, gboolean json);
