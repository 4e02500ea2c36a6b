/* The interpreter's objects, read through a cache of pages that lasts for one moment. */
#pragma once

#include "backend/inspect/python/layout.h"
#include "backend/inspect/unwind/target.h"

#define WORD ((guint64)sizeof(guint64))

typedef struct {
    Target *target;
    const Layout *layout;
    GHashTable *pages;
    gboolean failed; /* some read has failed, and gave zeros */
} Heap;

typedef struct {
    char name[32]; /* its beginning */
    guint64 basic_size;
    guint64 item_size;
    guint64 flags;
    gint64 dict_offset;
} ObjectType;

void heap_init(Heap *heap, Target *target, const Layout *layout);
void heap_clear(Heap *heap);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Heap, heap_clear)

void heap_read(Heap *heap, guint64 address, void *buffer, gsize length);
guint64 heap_word(Heap *heap, guint64 address);
gint32 heap_int(Heap *heap, guint64 address);
guint8 heap_byte(Heap *heap, guint64 address);

/* The object that a frame's slot refers to, without the tag in its low bits. */
guint64 heap_untag(guint64 reference);

/* FALSE if no object is there. That does not count as a failed read. */
gboolean heap_type(Heap *heap, guint64 object, ObjectType *type);
gboolean heap_is_a(Heap *heap, guint64 object, const char *type_name);

/* The whole name of its type. The caller frees. */
char *heap_type_name(Heap *heap, guint64 object);

/* How many items a tuple, list, string or bytes object has. */
guint64 heap_length(Heap *heap, guint64 object);

/* As UTF-8, with undecodable file names as their bytes; NULL if it is no string. The caller frees. */
char *heap_string(Heap *heap, guint64 object);

/* The same, for one that may hold NULs. */
GString *heap_whole_string(Heap *heap, guint64 object);

/* NULL if it is no bytes object. */
GBytes *heap_bytes(Heap *heap, guint64 object);

/* In each, the key stands just before the value. */
typedef struct {
    guint64 first_value;
    guint64 stride;
    guint64 count;
} Entries;

Entries heap_dict_entries(Heap *heap, guint64 dict);
Entries heap_keys_entries(Heap *heap, guint64 keys);
