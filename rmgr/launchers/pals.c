/* HPE Cray's Parallel Application Launch Service: its mpiexec and aprun. */
#include "rmgr/launchers/launcher.h"

static gboolean claim_rank(const Process *process, Claim *claim)
{
    const char *application = process_variable(process, "PALS_APID");
    if (!application || !process_number(process, "PALS_RANKID", &claim->number))
        return FALSE;
    claim->key = g_strdup(application);
    claim->family = g_strdup(application);
    process_number(process, "PMI_SIZE", &claim->size);
    return TRUE;
}

static LauncherPart part(const Process *process)
{
    return process_runs(process, "palsd") ? PART_DAEMON : PART_NONE;
}

const Launcher pals_launcher = {.name = "pals", .claim = claim_rank, .part = part};
