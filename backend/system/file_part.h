/* Some bytes of a user's file. */
#pragma once

#include <glib.h>

typedef struct {
    GString *bytes;
    goffset offset;    /* where they start in the file */
    goffset size;      /* of the whole file */
    const char *name;  /* what to call the file, if not by the path that was asked for; or NULL */
    gint64 written_at; /* seconds since the epoch; 0 if not known */
} FilePart;

/* Reads at most `most` bytes of a regular file from `part->offset`, or its last `most` if that is negative.
 * It can block for ever. */
gboolean file_part_read(FilePart *part, const char *path, gsize most, GError **error);
