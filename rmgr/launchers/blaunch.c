/* Tasks of LSF's blaunch, which counts them from 1. */
#include "rmgr/launchers/launcher.h"

static gboolean claim_task(const Process *process, Claim *claim)
{
    guint task = 0;
    if (!process_number(process, "LSF_PM_TASKID", &task) || task == 0)
        return FALSE;
    claim->number = task - 1;
    claim->key = launcher_key_in_job(process, "blaunch");
    return claim->key != NULL;
}

static LauncherPart part(const Process *process)
{
    return process_runs(process, "blaunch TaskStarter") ? PART_DAEMON : PART_NONE;
}

const Launcher blaunch_launcher = {.name = "blaunch", .last_resort = TRUE, .claim = claim_task, .part = part};
