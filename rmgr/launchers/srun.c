/* Slurm's srun, with any --mpi. The batch shell has a task number but no step, and the shell of an
 * interactive allocation has a step number beyond the real ones. */
#include "rmgr/launchers/launcher.h"

static gboolean claim_task(const Process *process, Claim *claim)
{
    const char *job = process_first_variable(process, "SLURM_JOB_ID SLURM_JOBID");
    guint step;
    if (!job || !process_number(process, "SLURM_STEP_ID SLURM_STEPID", &step) ||
        !process_number(process, "SLURM_PROCID", &claim->number))
        return FALSE;
    claim->key = g_strdup_printf("%s.%u", job, step);
    process_number(process, "SLURM_STEP_NUM_TASKS SLURM_NTASKS", &claim->size);

    /* slurmstepd belongs to root, so that hidepid hides it. */
    const Process *parent = process->parent;
    guint task = 0;
    process_number(process, "SLURM_TASK_PID", &task);
    claim->certain = task == (guint)process->pid && (!parent || parent->foreign);
    claim->orphan = parent && (parent->gone || parent->pid == 1);
    return TRUE;
}

static LauncherPart part(const Process *process)
{
    return process_runs(process, "srun slurmstepd") ? PART_DAEMON : PART_NONE;
}

const Launcher srun_launcher = {.name = "srun", .claim = claim_task, .part = part};
