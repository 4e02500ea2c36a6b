/* Searching a job's output, which may be large and hold any bytes but NUL. */
#pragma once

#include <glib.h>

/* What a rank says when it fails because another has. */
#define OUTPUT_PEER_LOST                                                                                     \
    "Connection (closed|reset) by (remote )?peer|Socket closed|remote process exit|collective operation "    \
    "timeout"

/* `^` and `$` match at each line. The caller frees. */
GRegex *output_pattern(const char *pattern);

/* The start of the first match in `text`, or NULL. */
const char *output_find(const char *text, const char *pattern);

/* The start of the line that holds `at`, and of the one after it, or else the end. */
const char *output_line_start(const char *text, const char *at);
const char *output_next_line(const char *at);

/* The line that starts there, as valid UTF-8 of a length fit to show. The caller frees. */
char *output_copy_line(const char *start);
