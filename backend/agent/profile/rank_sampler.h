/* Samples those threads of one rank that use a CPU, and its main thread. */
#pragma once

#include "backend/agent/capture/capture.h"
#include "backend/agent/profile/thread_sampler.h"
#include "backend/protocol/request.h"

typedef struct RankSampler RankSampler;

/* Where perf events are refused it takes ordinary captures, with `capturer`. It reads the files that name the
 * rank's frames, but samples nothing before its first survey. */
RankSampler *rank_sampler_new(Sampling *sampling, Capturer *capturer, const ProcessId *process);
void rank_sampler_free(RankSampler *rank);

/* Finds the threads to sample. Returns how many those are: 0 once the rank has ended. */
guint rank_sampler_survey(RankSampler *rank);

/* One sample of each of these RankSamplers' threads. */
void rank_samplers_tick(const GPtrArray *ranks);

/* As thread_times_report. */
void rank_sampler_report(const RankSampler *rank, guint number, GHashTable *indices, NodeProfile *node);
