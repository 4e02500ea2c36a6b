/* Stacks written as text, for tests and the simulator. */
#pragma once

#include "backend/model/stack.h"

/* "main:10 solve:20 MPI_Barrier poll": frames with a line are in heat.c, the others in a library.
 * A leading "... " makes it a cut stack. */
Stack *sketch_stack(const char *frames);
