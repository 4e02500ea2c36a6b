/* Tells a loop that only counts its turns from one that computes. */
#pragma once

#include <glib.h>

/* 0 if the two runs of bytes are the same. The step, if they differ only in a few copies of one counter.
 * Otherwise -1. */
gint64 drift_between(const GByteArray *before, const GByteArray *after);
