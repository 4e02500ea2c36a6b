/* How a frame reads, wherever one is shown. */
#pragma once

#include "tui/views/engine/pen.h"

Style frame_style(const Frame *frame);

/* Its function in `width` cells, then its place. */
void frame_put(Pen *pen, const Frame *frame, int width);

/* "MPI_Allreduce in residual, heat.c:61". The caller frees. */
char *stack_summary(const Stack *stack);
