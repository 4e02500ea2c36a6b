/* AMD's GPUs, from the files of their kernel driver. */
#pragma once

#include "backend/model/gpus.h"

/* `classes` is /sys/class, or a test's copy of it. */
gboolean gpu_amd_is_present(const char *classes);

/* Adds the GPUs and their processes, with parents left at 0. It blocks for as long as the driver does. */
void gpu_amd_read(Gpus *gpus, const char *classes);
