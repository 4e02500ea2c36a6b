/* Quadrics RMS's prun. */
#include "rmgr/launchers/launcher.h"

static gboolean claim_rank(const Process *process, Claim *claim)
{
    const char *job = process_first_variable(process, "RMS_JOBID RMS_RESOURCEID");
    if (!job || !process_number(process, "RMS_RANK RMS_PROCID", &claim->number))
        return FALSE;
    claim->key = g_strconcat("rms/", job, NULL);
    process_number(process, "RMS_NPROCS", &claim->size);
    return TRUE;
}

static LauncherPart part(const Process *process)
{
    return process_runs(process, "rmsloader") ? PART_DAEMON : PART_NONE;
}

const Launcher rms_launcher = {.name = "rms", .claim = claim_rank, .part = part};
