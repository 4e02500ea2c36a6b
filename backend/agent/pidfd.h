/* Holding on to one process, whatever later becomes of its pid. */
#pragma once

#include "backend/protocol/reporter.h"

/* A descriptor for that very process, or -1 with errno: ESRCH if it has ended. */
int pidfd_for(const ProcessId *process);

/* The status with which it ended, once it has been reaped. Kernels before 6.15 do not keep it. */
gboolean pidfd_exit_status(int pidfd, int *status);

Delivery pidfd_deliver(const ProcessId *process, int signal);
