/* On aarch64, a function that calls no other keeps its return address in the link register, and /proc does
 * not give that. Many of the C library's system calls are such functions. */
#pragma once

#include "backend/inspect/unwind/step.h"

typedef enum {
    LINK_UNKNOWN,
    LINK_EXACT,
    LINK_IN_CALLER, /* one of several calls in the right function */
} LinkResult;

/* Sets the module and bias of a cursor from its address. */
typedef void (*CursorLocator)(Cursor *cursor, void *data);

/* Works out the missing register for the function that starts at `function`, and sets it in the cursor. */
LinkResult link_register_recover(Cursor *cursor, guint64 function, CursorLocator locate, void *data);
