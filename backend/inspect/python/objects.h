/* Python's objects as text, much as repr gives them. No code of the program is run. */
#pragma once

#include "backend/inspect/python/heap.h"

/* In ObjectType.flags: its objects are classes. */
#define OBJECT_TYPE (G_GUINT64_CONSTANT(1) << 31)

typedef struct {
    guint64 key;
    guint64 value;
} DictItem;

/* The first DictItems, `most` at most. */
GArray *object_dict_items(Heap *heap, guint64 dict, guint most);

/* The address of a tuple's first item. */
guint64 object_tuple_items(const Heap *heap, guint64 tuple);

/* The caller frees. */
char *object_describe(Heap *heap, guint64 object);
