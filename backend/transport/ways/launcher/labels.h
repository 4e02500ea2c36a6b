/* Splits a launcher's output, in which each line starts with "INDEX: ", into the streams of its tasks.
 * It keeps no bytes. Lines without a label are dropped. */
#pragma once

#include <glib.h>

typedef void (*LabelledBytes)(guint index, const char *bytes, gsize length, gpointer data);

typedef enum {
    LABEL_PADDING,
    LABEL_DIGITS,
    LABEL_SPACE,
    LABEL_READ,
    LABEL_ABSENT,
} LabelState;

/* Set the first three, and zero the rest. */
typedef struct {
    gsize
        line_size; /* a line of just this many bytes is a piece: its newline is the launcher's. 0 for none */
    LabelledBytes emit;
    gpointer data;
    LabelState state;
    guint index;
    gsize length; /* of the current line so far */
} Labels;

void labels_feed(Labels *labels, const char *bytes, gsize length);
