/* How patient a verdict is. */
#pragma once

/* In seconds. */
typedef struct {
    double window;     /* for which a rank must show nothing to count as still */
    double hung_for;   /* after which a wait for something outside the job is a hang */
    double slow_for;   /* after which ranks that hold up all others are one, even if they move; 0 for never */
    double nccl_after; /* after which NCCL is asked about ranks that wait for GPUs; 0 for never */
} JudgeLimits;
