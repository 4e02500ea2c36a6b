/* The names and line tables of code objects, which never change and so are read once. */
#pragma once

#include "backend/inspect/python/heap.h"

typedef struct {
    char *function; /* these two are GRefStrings */
    char *file;
    GBytes *lines;
    gint32 first_line;
} PythonCode;

/* An empty table for codes_find. */
GHashTable *codes_new(void);

/* NULL if no whole code object lies at `address`. The result lasts until the next call. */
const PythonCode *codes_find(GHashTable *codes, Heap *heap, guint64 address);
