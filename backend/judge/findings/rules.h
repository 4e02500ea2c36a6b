/* The rules that make findings. Each is a row in findings.c. */
#pragma once

#include "backend/model/job.h"

typedef struct {
    const Job *job;
    const GPtrArray *steps; /* Step: those with live ranks; never empty */
    gint64 wall_time;
    const char *kind;    /* of the rule that is being tried */
    GPtrArray *findings; /* for it to add to */
} FindingSearch;

void find_memory_limit(const FindingSearch *search);
void find_time_limit(const FindingSearch *search);
void find_shared_cores(const FindingSearch *search);
void find_slow_node(const FindingSearch *search);
void find_imbalance(const FindingSearch *search);
void find_io_bound(const FindingSearch *search);
void find_idle_gpus(const FindingSearch *search);
void find_idle_cores(const FindingSearch *search);
