/* Call stacks. They are immutable and shared: two stacks are equal only if they are the same pointer. */
#pragma once

#include "backend/model/time_kind.h"

enum {
    STACK_DEPTH_LIMIT = 1024,
};

typedef struct Stack Stack;
struct Stack {
    const Frame *frames; /* outermost first */
    guint depth;
    gboolean cut;          /* outer frames are missing */
    const char *exception; /* that Python is handling: "ValueError raised in check, train.py:18"; or NULL */
    TimeKind time_kind;    /* of a thread that runs here */
    const Frame *call;     /* the communication call, or NULL */
    const Frame *user;     /* the innermost frame of the user's own code, or NULL */
    Stack *class;          /* this stack down to its communication call; itself if nothing lies below */
};

/* Copies `frames` and their strings. Returns a reference. Safe from any thread. */
Stack *stack_intern(const Frame *frames, guint depth, gboolean cut);
Stack *stack_intern_handling(const Frame *frames, guint depth, gboolean cut, const char *exception);

/* Both accept NULL. */
Stack *stack_ref(Stack *stack);
void stack_unref(Stack *stack);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stack, stack_unref)

gboolean frame_equal(const Frame *a, const Frame *b);
guint frame_hash(const Frame *frame);

/* "heat.c:88", else the module unless the function is named after it, else "". The caller frees. */
char *frame_place(const Frame *frame);
