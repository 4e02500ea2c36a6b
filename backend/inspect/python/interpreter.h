/* What the files of this folder share. */
#pragma once

#include "backend/inspect/python/heap.h"
#include "backend/inspect/python/python.h"

enum {
    INTERPRETER_LIMIT = 256,
    /* A frame's value stack has no marked end while it runs. Its loops' iterators lie at its bottom. */
    VALUE_STACK_SLOTS = 8,
};

struct Python {
    Target *target;
    guint64 runtime; /* the address of _PyRuntime */
    Layout layout;
    char *refusal;             /* why it cannot be read, or NULL */
    GArray *gil_holders;       /* guint64: pthread_t values; an interpreter may have a GIL of its own */
    GHashTable *sampled_codes; /* see codes.h */
};

typedef struct {
    char *function; /* these two are GRefStrings */
    char *file;
    guint line;
    guint64 anchor; /* an address inside the native frame that runs it; 0 where CPython keeps none */
    guint64 code;
    guint offset; /* of its instruction, in bytes */
    guint64 globals;
    guint64 *slots; /* its locals, then VALUE_STACK_SLOTS more */
    guint local_count;
} PythonFrame;

struct PythonThread {
    Python *python;
    guint64 pthread;  /* 0 if the interpreter does not know the thread */
    GArray *frames;   /* PythonFrame, outermost first */
    char *exception;  /* see exception_describe */
    gboolean certain; /* its state was found by the thread's id, and not by where its stack lies */
    gboolean cut;
    gboolean torn;
};

/* The addresses (guint64) of the interpreters, the main one last. */
GArray *python_interpreters(const Python *python, Heap *heap);

/* How many slots of a frame that runs `code` hold variables. */
guint python_local_count(Heap *heap, guint64 code);

/* The objects (guint64) that the thread's fingerprint takes in, nearest first. */
GArray *python_nearby_objects(const PythonThread *thread);
