/* Python exceptions that ranks are handling. One that hangs a job on its way out is never printed. */
#pragma once

#include "backend/model/job.h"

/* Names them in the evidence, the suspects' first. The first is in the sentence too, if it is a suspect's or
 * the job is hung. */
void exceptions_add_to_verdict(const Step *step, Verdict *verdict);
