/* Classes merged into one tree of calls. */
#pragma once

#include "backend/judge/classes.h"

typedef struct Branch Branch;
struct Branch {
    const Frame *frame; /* NULL at the root */
    Stack *stack;       /* one that passes through here, which keeps `frame` alive */
    ThreadNames names;
    RankSet *ranks;
    gboolean crashed;    /* one of the ranks has */
    gboolean cut;        /* frames are missing above this one */
    GArray *variables;   /* MergedVariable, which borrow from the ranks; or NULL */
    GPtrArray *children; /* Branch, the odd ones first: crashed, then by kind of thread and rising count */
};

/* Unless `unfolded`, start-up frames, the interpreter's and those inside a communication call are left out.
 */
Branch *tree_build(const GPtrArray *classes, gboolean unfolded);
void tree_free(Branch *root);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Branch, tree_free)

/* Whose threads are in `child`, if that differs from its parent; else NULL. The caller frees. */
char *tree_thread_label(const Branch *parent, const Branch *child);

/* Whether a folded view leaves this frame of `stack` out. */
gboolean frame_is_folded(const Stack *stack, const Frame *frame);

/* Appends the tree as indented, printable text. */
void tree_format(const Branch *root, GString *out);
