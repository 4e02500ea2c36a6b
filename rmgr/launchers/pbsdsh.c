/* Tasks of Torque's pbsdsh. OpenPBS gives its tasks no number. */
#include "rmgr/launchers/launcher.h"

static gboolean claim_task(const Process *process, Claim *claim)
{
    /* The job's script is task 1, and has a number as if it were the first rank. */
    const char *task = process_variable(process, "PBS_TASKNUM");
    if (!task || g_str_equal(task, "1") || !process_number(process, "PBS_VNODENUM", &claim->number))
        return FALSE;
    claim->key = launcher_key_in_job(process, "pbsdsh");
    return claim->key != NULL;
}

const Launcher pbsdsh_launcher = {.name = "pbsdsh", .last_resort = TRUE, .claim = claim_task};
