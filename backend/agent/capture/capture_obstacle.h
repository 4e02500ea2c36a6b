/* Why a stack could not be taken, and the cure. */
#pragma once

#include "backend/agent/capture/capture_sample.h"

/* For a thread without a stack. The caller frees. */
char *obstacle_to_sample(const Sample *sample);

/* For one whose stack is cut for want of registers; NULL if there is nothing to add to the mark. */
char *obstacle_to_whole_stack(const Sample *sample);

/* For one whose memory may not be read. */
char *obstacle_to_memory(const Sample *sample);

char *obstacle_of_stalled_file(const char *path);
