/* Which function a call went to. That is not the one on the stack, if it ended in a jump to another. */
#pragma once

#include "backend/inspect/unwind/target.h"

/* For the call that returns to `address`, past the linker's stub; 0 if it went through a register. It may be
 * any number if no call is there. */
guint64 callee_before(Target *target, guint64 address);
