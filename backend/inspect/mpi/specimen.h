/* A copy of a request's object and of what it points to, and numbers within such a copy. */
#pragma once

#include "backend/inspect/mpi/library.h"

enum {
    SPECIMEN_OWN = -1, /* the window on the object itself */
    SPECIMEN_POINTER_LIMIT = 128,
    WINDOW_BEFORE = 320, /* UCX puts its own part of a request before the address that it gives out */
    WINDOW_AFTER = 256,
};

typedef struct Specimen Specimen;

/* Some bits of one aligned word. Starts as zeros, which is no field. */
typedef struct {
    gint window; /* SPECIMEN_OWN, or the index of the object's word that points to it */
    gint offset; /* from the object's address, or the pointer's */
    guint shift;
    guint width;
} Field;

Specimen *specimen_new(const MpiLibrary *library, guint64 object);
void specimen_free(Specimen *specimen);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Specimen, specimen_free)

/* FALSE if it has no such word. */
gboolean specimen_read(const Specimen *specimen, Field field, guint64 *value);

/* Moves to its next whole word, the object's own first. Start with zeros. */
gboolean specimen_next_word(const Specimen *specimen, Field *field);
