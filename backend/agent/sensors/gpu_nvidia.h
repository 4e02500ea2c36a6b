/* NVIDIA's GPUs, from nvidia-smi. A static program cannot load the driver's library. */
#pragma once

#include "backend/model/gpus.h"

#define NVIDIA_SMI "nvidia-smi"

/* Adds what it lists. It blocks for as long as the driver does. */
void gpu_nvidia_read(Gpus *gpus);

/* The same from what it printed about the GPUs and about their processes. Parents are left at 0. */
void gpu_nvidia_parse(Gpus *gpus, const char *devices, const char *processes);
