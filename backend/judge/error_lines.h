/* The few lines of a job's output that tell what went wrong. */
#pragma once

#include <glib.h>

/* Appends to `lines` (char *, owned) the first error, and the Python traceback or error that came shortly
 * before `end`: the place where a launcher or scheduler tells of the job's end, or else the output's own.
 * Returns FALSE if there is neither. */
gboolean error_lines_add(const char *output, const char *end, GPtrArray *lines);

/* Appends the last few lines before `end` that hold any text. */
void error_lines_add_last(const char *output, const char *end, GPtrArray *lines);
