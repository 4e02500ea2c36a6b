/* A program that ranktop talks to. It has no terminal, so it can never prompt. */
#pragma once

#include "backend/transport/io/loop.h"

enum {
    CHILD_FILES = 3, /* descriptors that one holds */
    CHILD_GRACE_SECONDS = 2,
    CHILD_NOT_STARTED = -1, /* as a status */
};

typedef struct Child Child;

/* Neither callback may free the child. */
typedef struct {
    void (*output)(const char *bytes, gsize length, gpointer data);
    /* `status` is the exit code, or 128 + the signal. `complaints` is the end of its standard error. */
    void (*ended)(int status, const char *complaints, gpointer data);
    guint grace_seconds; /* between the TERM and the KILL with which it is ended */
} ChildKind;

/* argv[0] is looked up in PATH. Takes `environment`, which is NULL for ranktop's own. */
Child *child_start(Loop *loop, const char *const *argv, GStrv environment, const ChildKind *kind,
                   gpointer data);

void child_send(Child *child, GBytes *bytes);

/* The end of its standard error so far. */
const char *child_complaints(const Child *child);

/* Ends it, without waiting. */
void child_free(Child *child);
