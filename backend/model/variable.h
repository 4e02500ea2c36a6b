/* The program's own variables. They can hold secrets, so they are read only on request, and no snapshot,
 * recording or report has them. */
#pragma once

#include <glib.h>

enum {
    FRAME_VARIABLE_LIMIT = 200,
    RANK_VARIABLE_LIMIT = 2000,
};

/* Its strings are interned GRefStrings, so they compare by pointer. */
typedef struct {
    guint frame; /* an index into its thread's stack */
    gboolean is_argument;
    char *name;
    char *type;
    char *value;
} Variable;

/* One rank's variables, with the stacks of the same instant. */
typedef struct {
    GArray *threads; /* Thread, the main one first */
    char *note;      /* why some are missing, with the cure; interned GRefString or NULL */
} RankVariables;

/* An array of Variable that owns their strings. Those of one frame stand together. */
GArray *variables_new(void);
void variables_add(GArray *variables, guint frame, gboolean is_argument, const char *name, const char *type,
                   const char *value);

RankVariables *rank_variables_new(void);
void rank_variables_free(RankVariables *variables); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RankVariables, rank_variables_free)
