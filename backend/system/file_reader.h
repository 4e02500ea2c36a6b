/* Reads users' files off the main loop, since one on a stalled mount may never answer. */
#pragma once

#include <gio/gio.h>

typedef struct {
    GString *bytes;
    goffset offset; /* where they start in the file */
    goffset size;   /* of the whole file */
} FilePart;

/* Exactly one of `part` and `error` is set; both are valid only during the call. */
typedef void (*FileReadDone)(const FilePart *part, const GError *error, gpointer data);

/* Reads at most `most` bytes of a regular file from `offset`, or its last `most` if `offset` is negative.
 * `done` runs once on the main loop, within `timeout` seconds, unless `cancel` is cancelled first. */
void file_read(const char *path, goffset offset, gsize most, double timeout, GCancellable *cancel,
               FileReadDone done, gpointer data);
