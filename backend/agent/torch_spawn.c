#include "backend/agent/torch_spawn.h"

#include "backend/agent/capture/capture_target.h"
#include "backend/agent/fetch.h"
#include "backend/inspect/python/python.h"

enum {
    READINGS = 3,           /* the frames of a running thread may be torn */
    WORKER_LIMIT = 1 << 12, /* on one node */
};

static gboolean read_argument(Unwinder *unwinder, pid_t pid, const char *function, guint position,
                              guint *value)
{
    /* That read takes the same lock as those of its memory, and can be abandoned. */
    g_autoptr(Errand) maps = fetch_start(pid, 0, "maps");
    errands_settle();
    if (!fetch_bytes(maps, NULL))
        return FALSE;
    LiveTarget live;
    live_target_init(&live, pid);
    g_array_unref(live.target.mappings);
    live.target.mappings = mappings_parse(fetch_bytes(maps, NULL));
    live.python = python_find(unwinder, &live.target);
    gboolean found = FALSE;
    for (guint i = 0; !found && i < READINGS; i++) {
        g_autoptr(PythonThread) thread = python_read_thread(live.python, pid, TRUE, 0);
        found = python_argument(thread, "torch/multiprocessing/spawn.py", function, position, value);
    }
    live_target_clear(&live);
    return found && *value <= WORKER_LIMIT;
}

/* The calls are _wrap(fn, i, ...) and start_processes(fn, args, nprocs, join, ...). */
gboolean torch_spawn_read(Unwinder *unwinder, pid_t pid, pid_t parent, TorchSpawn *spawn)
{
    guint joins = 0;
    return read_argument(unwinder, pid, "_wrap", 1, &spawn->index) &&
           read_argument(unwinder, parent, "start_processes", 2, &spawn->count) &&
           read_argument(unwinder, parent, "start_processes", 3, &joins) && joins;
}
