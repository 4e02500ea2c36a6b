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
} Mapping;

typedef struct Target Target;
struct Target {
    GArray *mappings; /* Mapping, by rising address */
    gboolean (*read)(Target *target, guint64 address, void *buffer, gsize length);
    /* A new descriptor for the very file that is mapped, or -1. */
    int (*open)(Target *target, const Mapping *mapping);
};

/* An empty array of Mapping that owns their paths. */
GArray *mappings_new(void);

/* NULL if nothing is mapped there. */
const Mapping *target_mapping_at(const Target *target, guint64 address);
