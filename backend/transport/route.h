/* The job through whose scheduler the hosts can be reached. */
#pragma once

#include "rmgr/schedulers/scheduler.h"

typedef struct {
    const Scheduler *scheduler;
    const JobInfo *job; /* stays valid as long as the transport */
} Route;
