/* Python's pickles, as far as they hold plain data. One that names a class or a function is refused, so
 * nothing in it can run. */
#pragma once

#include <glib.h>

enum {
    PICKLE_VALUE_LIMIT = 4 << 20,
};

typedef enum {
    PICKLED_OTHER, /* None, or a float */
    PICKLED_INTEGER,
    PICKLED_TEXT,
    PICKLED_LIST, /* also a tuple */
    PICKLED_DICT,
} PickledKind;

/* Values may be shared, and may contain themselves. */
typedef struct {
    PickledKind kind;
    union {
        gint64 integer;
        char *text;
        GPtrArray *items; /* Pickled; a dictionary's are keys and values in turn */
    };
} Pickled;

typedef struct Pickle Pickle;

Pickle *pickle_read(const guint8 *bytes, gsize size, GError **error);
void pickle_free(Pickle *pickle);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pickle, pickle_free)

const Pickled *pickle_root(const Pickle *pickle);

/* These accept NULL and values of other kinds, and then give 0, NULL or `otherwise`. */
guint pickled_length(const Pickled *container);
const Pickled *pickled_item(const Pickled *container, guint index);
const Pickled *pickled_member(const Pickled *record, const char *key); /* among a dictionary's first few */
const char *pickled_text(const Pickled *value);
gint64 pickled_integer(const Pickled *value, gint64 otherwise);
