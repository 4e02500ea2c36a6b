/* An ELF core file as a Target. Only its headers and the memory that is asked for are read. */
#pragma once

#include "backend/inspect/unwind/trace.h"

#include <sys/types.h>

typedef struct {
    pid_t tid;
    Registers registers;
    GBytes *vectors; /* its NT_PRFPREG; may be NULL */
} CoreThread;

/* A range of memory, of which the first `stored` bytes were meant to be in the file. */
typedef struct {
    guint64 start;
    guint64 end;
    guint64 file_offset;
    guint64 stored;
    guint32 flags; /* PF_X and the like */
} CoreSegment;

typedef struct {
    Target target; /* first, so that its callbacks find the core */
    int fd;
    guint64 size;
    guint64 whole_size; /* above `size` if the file is cut */
    GArray *segments;   /* CoreSegment, by rising address */
    GArray *threads;    /* CoreThread; the one that took the signal is first */
    GBytes *auxv;       /* may be NULL */
    pid_t pid;
    int signal;           /* that ended it; 0 for a core taken from a living process */
    gboolean signal_sent; /* by another process */
    char name[16];
    GHashTable *unusable; /* the path of a mapped file -> why that file must not be read */
    GHashTable *missed;   /* the part of `unusable` that someone tried to open; borrowed strings */
} Core;

/* Whether the file starts as a core does. */
gboolean core_recognise(const char *path);

/* Errors do not repeat the path. No mapped file is used until core_find_files has checked it. */
Core *core_open(const char *path, GError **error);
void core_free(Core *core);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Core, core_free)

/* Like target.read, but never from a mapped file. */
gboolean core_read_stored(const Core *core, guint64 address, void *buffer, gsize length);

/* The value of an AT_ entry, or 0. */
guint64 core_auxv_value(const Core *core, guint64 type);

/* Finds the program and its libraries: where they were, else in `folder`. Files with another build id are
 * never used. `program` may be NULL; otherwise it replaces the program, or fails if it is another one. */
gboolean core_find_files(Core *core, const char *folder, const char *program, GError **error);

/* "NAME=value"; empty if the top of the main stack is not in the core. */
GStrv core_environment(const Core *core);
