/* When PyTorch's state is read in a rank: its counts at every look, and its flight recorder once it waits. */
#pragma once

#include "backend/agent/capture/capture.h"
#include "backend/inspect/torch/groups.h"
#include "backend/model/look.h"

/* One for each rank. Start it zeroed. */
typedef struct {
    TorchGroups *groups;
    GroupState *counts;   /* as of the last look */
    GroupState *recorded; /* the same with the recorder's collectives; NULL until it was asked */
    MpiState *message;
    guint level_looks;  /* in a row, with these counts */
    gint64 rests_until; /* monotonic */
} TorchWatch;

void torch_watch_clear(TorchWatch *watch);

/* Gives the look its groups. Call it before the look is judged. */
void torch_watch_count(TorchWatch *watch, const Capture *capture, Look *look);

/* Adds what a judged look of a waiting rank lacks. Only the flight recorder needs a replica. */
void torch_watch_explain(TorchWatch *watch, Tracee *tracee, pid_t pid, gboolean may_replicate, Look *look);
