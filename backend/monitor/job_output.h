/* Reads a job's output: here, or through the agent while only the job's first node has it. */
#pragma once

#include "backend/monitor/monitor.h"
#include "backend/system/file_reader.h"

/* The path that is read just now; NULL while none is known. */
const char *job_output_path(const Job *job);

/* As file_read, on that path. */
void job_output_read(Monitor *monitor, const Job *job, goffset offset, gsize most, double timeout,
                     GCancellable *cancel, FileReadDone done, gpointer data);
