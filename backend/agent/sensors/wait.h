/* What a thread waits for in the kernel, from its system call or, without ptrace, its wait channel. */
#pragma once

#include "backend/agent/sensors/sensor.h"

/* It does not use the input's own `wait`. */
KernelWait kernel_wait_of(const SensorInput *input);

/* Whether a timer's signal may be on its way to the process. */
gboolean kernel_wait_expects_alarm(pid_t pid);

/* "/x/y", "pipe:[77]" or the like, from the descriptor or the name; NULL if there is neither.
 * The caller frees. */
char *kernel_wait_object(const KernelWait *wait, const SensorInput *input);
