/* Classes merged into one tree of calls. */
#pragma once

#include "backend/judge/classes.h"

typedef struct Branch Branch;
struct Branch {
    const Frame *frame; /* NULL at the root */
    Stack *stack;       /* one that passes through here, which keeps `frame` alive */
    RankSet *ranks;
    gboolean crashed;    /* one of the ranks has */
    gboolean cut;        /* frames are missing above this one */
    GArray *variables;   /* MergedVariable, which borrow from the ranks; or NULL */
    GPtrArray *children; /* Branch, the odd ones first: crashed, then by rising count */
};

/* Unless `unfolded`, start-up frames, the interpreter's and those inside a communication call are left out.
 */
Branch *tree_build(const GPtrArray *classes, gboolean unfolded);
void tree_free(Branch *root);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Branch, tree_free)

/* Whether a folded view leaves this frame of `stack` out. */
gboolean frame_is_folded(const Stack *stack, const Frame *frame);

/* Appends the tree as indented, printable text. */
void tree_format(const Branch *root, GString *out);
