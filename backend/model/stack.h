/* Call stacks. They are immutable and shared: two stacks are equal only if they are the same pointer. */
#pragma once

#include <glib.h>

enum {
    STACK_DEPTH_LIMIT = 1024,
};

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
    const char *function; /* readable; "??" if unknown */
    const char *file;     /* as full a path as is known, or NULL */
    const char *module;   /* the base name of the program or library, or NULL */
    guint line;           /* 0 if unknown */
    FrameFlags flags;
    FrameRole role;
} Frame;

typedef struct Stack Stack;
struct Stack {
    const Frame *frames; /* outermost first */
    guint depth;
    gboolean cut;      /* outer frames are missing */
    const Frame *call; /* the communication call, or NULL */
    const Frame *user; /* the innermost frame of the user's own code, or NULL */
    Stack *class;      /* this stack down to its communication call; itself if nothing lies below */
};

/* Copies `frames` and their strings. Returns a reference. Safe from any thread. */
Stack *stack_intern(const Frame *frames, guint depth, gboolean cut);

/* Both accept NULL. */
Stack *stack_ref(Stack *stack);
void stack_unref(Stack *stack);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stack, stack_unref)

gboolean frame_equal(const Frame *a, const Frame *b);
guint frame_hash(const Frame *frame);

/* "heat.c:88", else the module, else "". The caller frees. */
char *frame_place(const Frame *frame);
