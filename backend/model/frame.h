/* One call in a stack. */
#pragma once

#include <glib.h>

/* What the unwinder knows about a frame. */
typedef enum {
    FRAME_INLINED = 1 << 0,
    FRAME_PYTHON = 1 << 1,
    FRAME_SIGNAL = 1 << 2, /* the kernel's trampoline: the frames inside it are a signal handler */
} FrameFlags;

/* What a frame means to a reader; stack_intern works it out from names. */
typedef enum {
    ROLE_USER,
    ROLE_STARTUP,     /* _start, __libc_start_main, clone and the like */
    ROLE_SYSTEM,      /* the C library and language run-times */
    ROLE_INTERPRETER, /* CPython's own native frames */
    ROLE_CALL,        /* the communication call */
    ROLE_INSIDE_CALL, /* all that it called */
} FrameRole;

typedef struct {
    const char *function; /* readable; without a symbol "module+0x1a2b", where it begins, or else "??" */
    const char *file;     /* as full a path as is known, or NULL */
    const char *module;   /* the base name of the program or library, or NULL */
    guint line;           /* 0 if unknown */
    FrameFlags flags;
    FrameRole role;
} Frame;

/* "0x1a2b" for a function that is called "module+0x1a2b"; else NULL. */
const char *frame_offset(const Frame *frame);

/* The function's name, or "??" if it has no symbol. */
const char *frame_symbol(const Frame *frame);
