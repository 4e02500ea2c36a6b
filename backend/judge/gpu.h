/* The verdict on a step whose ranks are still and wait for their GPUs. From the CPU's side a long kernel
 * looks like a hang, so most of these are slow until they have lasted hung-for. */
#pragma once

#include "backend/judge/tally.h"

/* NULL unless ranks wait for GPUs. Also NULL, after a moment for NCCL, if a rank is plainly stuck elsewhere.
 */
Verdict *judge_gpu(const Tally *tally);

/* Adds what the GPUs' drivers and NCCL have said, and keeps NCCL's answer wanted for that. */
void gpu_add_evidence(const Tally *tally, Verdict *verdict);
