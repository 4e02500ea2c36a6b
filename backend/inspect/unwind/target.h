/* A process's memory and mapped files, whether it is live or a core file. */
#pragma once

#include <glib.h>

typedef struct {
    guint64 start;
    guint64 end;
    guint64 offset;
    guint64 device; /* with the inode, the file's identity; both 0 where unknown */
    guint64 inode;
    gboolean writable;
    gboolean executable;
    char *path; /* NULL for anonymous memory; "[vdso]", "[heap]" and the like as the kernel names them */
    guint64 head_hash; /* starts as 0; the unwinder notes target_head_hash in a file's first mapping */
} Mapping;

enum {
    TARGET_STALLED = -2,
};

typedef struct Target Target;
struct Target {
    GArray *mappings; /* Mapping, by rising address */
    gboolean (*read)(Target *target, guint64 address, void *buffer, gsize length);
    /* A new descriptor for the very file that is mapped; -1; or TARGET_STALLED while its file system does not
     * answer. A mapping that has nothing but a path asks for any file of that name, as the process would see
     * it. */
    int (*open)(Target *target, const Mapping *mapping);
};

/* An empty array of Mapping that owns their paths. */
GArray *mappings_new(void);

/* NULL if nothing is mapped there. */
const Mapping *target_mapping_at(const Target *target, guint64 address);

/* The lowest mapping of the file that `mapping`, one of the target's, is a part of. NULL if it is not a file
 * or the vdso, or if the start of the file is not mapped. */
const Mapping *target_first_mapping(const Target *target, const Mapping *mapping);

/* Tells builds of a file apart, by its headers and build id as they are in memory. 0 if they are unreadable.
 */
guint64 target_head_hash(Target *target, const Mapping *first);

/* The same for the bytes of a file. */
guint64 file_head_hash(const void *bytes, gsize size);

/* Reads from `bytes`, a copy of the `size` bytes that were at `start`. FALSE unless all of it is there. */
gboolean memory_read_copy(const void *bytes, guint64 start, gsize size, guint64 address, void *buffer,
                          gsize length);

/* A quick hash that is never 0. */
guint64 memory_hash(const void *bytes, gsize size);
