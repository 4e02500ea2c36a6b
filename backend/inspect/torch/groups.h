/* PyTorch's process groups and their counts of collectives, read from a rank's memory. No code of it is run.
 */
#pragma once

#include "backend/inspect/unwind/unwinder.h"
#include "backend/model/group_state.h"

/* Remembers where one process keeps them, so that a later reading takes a few reads for each group. */
typedef struct TorchGroups TorchGroups;

TorchGroups *torch_groups_new(void);
void torch_groups_free(TorchGroups *groups);

/* `trace` is of any of its threads that runs Python. NULL if it has no group that can be read. */
GroupState *torch_groups_read(TorchGroups *groups, Unwinder *unwinder, const Trace *trace);

/* The message that the thread waits for in torch.distributed's send or recv; NULL if it is in neither, or
 * does not name its peer by the world's number. */
MpiState *torch_read_message(const Trace *trace);
