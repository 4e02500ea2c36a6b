/* Jobs inside jobs, whose ids are paths. A process belongs to the outermost listed job on its path, and the
 * rest of the path names its step. */
#pragma once

#include "backend/model/model.h"

/* The job that owns the processes at `path`, or NULL. An inner job keeps its own if it is the one that the
 * user has `named`, which may be NULL: then what ends "the whole job" ends no more than was named. */
Job *nesting_find_job(const Universe *universe, const char *path, const char *named);

/* The step, in `job`, of a process with these variables; NULL if it is in no inner job. The caller frees. */
char *nesting_step_of(const Job *job, GHashTable *variables);

/* A step's id as typed, in the spelling that steps have. The caller frees. */
char *nesting_spell_step(const char *typed);
