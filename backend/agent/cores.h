/* Which of this node's CPUs are threads of one core. */
#pragma once

/* As Host.cores. The caller frees. */
char *cores_describe(void);
