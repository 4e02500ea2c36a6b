/* The lines of a user's file, read off the main loop. */
#pragma once

#include "tui/views/engine/view.h"

#include <gio/gio.h>

enum {
    TEXT_FILE_SOURCE_LIMIT = 4 << 20, /* bytes */
    TEXT_FILE_TAIL_LIMIT = 512 << 10,
    TEXT_FILE_LINE_LIMIT = 4096,
    TEXT_FILE_LINES_KEPT = 50000, /* of a file that is followed */
};

typedef struct {
    Dashboard *dashboard;
    char *path;
    const Job *job; /* set it if the path is that of job_output_path */
    char *name;     /* as in FilePart */
    gboolean follow;
    GPtrArray *lines; /* char *: raw, but for tabs, colours and what a carriage return overwrote */
    guint dropped;    /* lines let go from the front; the reader may reset it */
    gboolean loaded;
    char *error; /* why the last read failed, or NULL */
    GCancellable *reading;
    gint64 read_at;
    goffset offset;      /* of the first byte not yet read */
    GString *unfinished; /* the bytes of a last line that has no end yet */
} TextFile;

/* Reads the file's start once or, to follow it, its end and then what is added. */
TextFile *text_file_new(Dashboard *dashboard, const char *path, gboolean follow);
void text_file_free(TextFile *file);

/* Starts a read if one is due. Call it at each paint. */
void text_file_poll(TextFile *file);

/* Adds bytes as if they had been read. */
void text_file_append(TextFile *file, const char *bytes, gsize length);
