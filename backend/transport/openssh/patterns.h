/* OpenSSH's patterns: `*`, `?`, and a leading `!` that vetoes the whole list. */
#pragma once

#include <glib.h>

gboolean patterns_match(const char *const *patterns, const char *name);
