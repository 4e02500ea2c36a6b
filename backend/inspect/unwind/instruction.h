/* Just enough of a machine instruction to follow the flow of control. */
#pragma once

#include <glib.h>

enum {
    INSTRUCTION_BYTES = 32, /* that must be readable, whatever its length */
};

typedef enum {
    FLOW_UNKNOWN, /* not understood, or a jump to a computed address */
    FLOW_NEXT,
    FLOW_BRANCH, /* to the next instruction or to the target */
    FLOW_JUMP,
    FLOW_CALL,
    FLOW_RETURN,
} Flow;

typedef struct {
    Flow flow;
    guint length;
    guint64 target;       /* 0 for a call to a computed address */
    gboolean indirect;    /* `target` is where the real one is stored */
    gboolean if_equal;    /* a branch that is taken after an equal comparison */
    gboolean if_unequal;  /* or after an unequal one */
    gboolean tests_error; /* it compares something with -1 or with EINTR */
    gboolean reads_clock;
} Instruction;

Instruction instruction_decode(const guint8 *code, guint64 address);
