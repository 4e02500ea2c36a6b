/* A request for a batch job, in words that any scheduler can translate. */
#pragma once

#include <glib.h>

/* Everything is borrowed. Strings may be NULL, and numbers 0, for the scheduler's default. */
typedef struct {
    guint nodes;
    guint ranks;
    const char *time; /* as the scheduler writes it: "01:30:00" */
    const char *queue;
    const char *name;
    const char *default_name;      /* from the program, which the scheduler may need to tidy */
    const char *const *properties; /* that every node must have; never NULL, like the two below */
    const char *const *resources;  /* "matlab:2" */
    const char *const *limits;     /* "name=value", for PBS alone */
} Submission;
