/* Reads users' files off the main loop, since one on a stalled mount may never answer. */
#pragma once

#include "backend/system/file_part.h"

#include <gio/gio.h>

/* Exactly one of `part` and `error` is set; both are valid only during the call. */
typedef void (*FileReadDone)(const FilePart *part, const GError *error, gpointer data);

/* Reads at most `most` bytes of a regular file from `offset`, or its last `most` if `offset` is negative.
 * `done` runs once on the main loop, within `timeout` seconds, unless `cancel` is cancelled first. */
void file_read(const char *path, goffset offset, gsize most, double timeout, GCancellable *cancel,
               FileReadDone done, gpointer data);
