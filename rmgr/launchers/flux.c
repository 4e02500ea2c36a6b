/* Tasks of the Flux job shell. Those of a batch job are the brokers of a nested instance, and no ranks. */
#include "rmgr/launchers/launcher.h"

static gboolean claim_task(const Process *process, Claim *claim)
{
    const char *job = process_first_variable(process, "FLUX_JOB_ID_PATH FLUX_JOB_ID");
    if (!job || !process_number(process, "FLUX_TASK_RANK", &claim->number))
        return FALSE;
    claim->key = g_strdup(job);
    process_number(process, "FLUX_JOB_SIZE", &claim->size);
    claim->certain = process->parent && process_runs(process->parent, "flux-shell");
    return TRUE;
}

static LauncherPart part(const Process *process)
{
    return process_runs(process, "flux-broker* flux-shell") ? PART_DAEMON : PART_NONE;
}

const Launcher flux_launcher = {.name = "flux", .claim = claim_task, .part = part};
