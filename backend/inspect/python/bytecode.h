/* As much of CPython's bytecode as it takes to find a loop and the names in it. */
#pragma once

#include "backend/inspect/python/heap.h"

typedef enum {
    OPERATION_VARIABLE, /* loads a global, or a module's variable */
    OPERATION_ATTRIBUTE,
    OPERATION_JUMP_BACK,
    OPERATION_HANDLER, /* from 3.12, exception handlers follow all other code, and jump back into it */
    OPERATION_HIDDEN,  /* a tracer or the JIT compiler has taken its place */
} OperationKind;

typedef struct {
    OperationKind kind;
    guint offset; /* in bytes, as is the next */
    guint target; /* of a jump */
    guint64 name; /* the string that names what is loaded */
} Operation;

/* The Operations of a code object, in order. Other instructions are left out. */
GArray *bytecode_read(Heap *heap, guint64 code);

/* A letter for each of the 256 opcodes; NULL for an unknown release. */
const char *bytecode_letters(guint minor);
