/* Modules, dictionaries and integers, for readers of a package's own state. */
#pragma once

#include "backend/inspect/python/interpreter.h"

/* The main interpreter's sys.modules, or 0. Finding it takes some hundred reads. */
guint64 python_find_modules(const Python *python, Heap *heap);

/* The value of a string key, or 0. */
guint64 object_dict_find(Heap *heap, guint64 dict, const char *key);

/* A module's dictionary; 0 for anything else. */
guint64 object_module_dict(Heap *heap, guint64 module);

/* -1 unless it is an int from 0 to 2^30 - 1. */
gint32 object_small_int(Heap *heap, guint64 object);
