/* One step of unwinding: from a frame's registers to its caller's. */
#pragma once

#include "backend/inspect/unwind/module.h"
#include "backend/inspect/unwind/trace.h"

/* A frame, and where its code is. */
typedef struct {
    Target *memory;
    Registers registers;
    guint64 address;  /* in the instruction that it is executing; for a caller, in the call */
    Module *module;   /* NULL for code that belongs to no file */
    guint64 bias;     /* of the module */
    guint64 function; /* where that starts, if a step has found out; else 0 */
} Cursor;

typedef enum {
    STEP_DONE,
    STEP_OUTERMOST,
    STEP_NO_RULES,
    STEP_FAILED,
} StepResult;

typedef struct Stepper Stepper;

Stepper *stepper_new(void);
void stepper_free(Stepper *stepper);

/* With libunwind, which takes the end of a stack for a failure unless that has been noted. The cursor must
 * have a module. */
StepResult stepper_step(Stepper *stepper, Cursor *cursor, Registers *caller);
void stepper_note_outermost(Stepper *stepper, const Cursor *cursor);

/* With libdw, which also reads .debug_frame and an .eh_frame that has no index. */
StepResult step_by_rules(const Cursor *cursor, Registers *caller);
