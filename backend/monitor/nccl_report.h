/* Reads a report of NCCL's status service, in JSON or in the text of releases before 2.28.7. */
#pragma once

#include "backend/model/job.h"

/* NCCL names processes by address and pid, which the hosts' `addresses` turn into the step's ranks. NULL with
 * an error for a report that is malformed, or about other processes. */
NcclAnswer *nccl_report_read(const char *report, const Step *step, GError **error);
