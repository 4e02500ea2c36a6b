/* ELF notes. libelf refuses those of a cut file, which are the ones that matter most here. */
#pragma once

#include <glib.h>

/* A place among notes. Start with only `rest` and `rest_size`. */
typedef struct {
    const guint8 *rest;
    gsize rest_size;
    guint32 type;
    const guint8 *data;
    gsize size;
} Note;

/* Moves on to the next whole note of that owner. */
gboolean notes_next(Note *note, const char *owner);

/* In hexadecimal, or NULL. The caller frees. */
char *notes_build_id(const guint8 *notes, gsize size);
