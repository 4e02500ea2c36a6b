#include "rmgr/launchers/memory_request.h"

#include "rmgr/base/words.h"

guint64 memory_request_of(const Process *process)
{
    const guint64 per_node = field_count(process_variable(process, "SLURM_MEM_PER_NODE"));
    const guint64 per_cpu = field_count(process_variable(process, "SLURM_MEM_PER_CPU"));
    /* In a step, the variable that counts the node's CPUs counts only the step's. */
    const char *cpus = process_variable(process, "SLURM_JOB_CPUS_PER_NODE");
    return 1024 * (per_node || !cpus || strchr(cpus, ',') ? per_node : per_cpu * field_count(cpus));
}
