/* torch.multiprocessing.spawn gives a worker its number as an argument, and in no variable. */
#pragma once

#include "backend/inspect/unwind/unwinder.h"

#include <sys/types.h>

typedef struct {
    guint index;
    guint count;
} TorchSpawn;

/* Reads it from the Python frames of the worker and its parent, and stops neither. FALSE if the process is no
 * such worker, is not one yet, or cannot be read. Also if the parent has not asked to join its workers: it
 * may then be at work itself, and they only wait for it. */
gboolean torch_spawn_read(Unwinder *unwinder, pid_t pid, pid_t parent, TorchSpawn *spawn);
