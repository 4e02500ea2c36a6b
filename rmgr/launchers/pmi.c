/* Any other launcher that speaks PMI or PMIx to its ranks, such as MPD or jsrun. */
#include "rmgr/launchers/launcher.h"

static gboolean claim_rank(const Process *process, Claim *claim)
{
    if (!process_number(process, "PMI_RANK OMPI_COMM_WORLD_RANK PMIX_RANK MV2_COMM_WORLD_RANK",
                        &claim->number))
        return FALSE;
    process_number(process, "PMI_SIZE OMPI_COMM_WORLD_SIZE MV2_COMM_WORLD_SIZE", &claim->size);
    const char *name = process_first_variable(process, "PMI_JOBID PMI_KVSNAME PMIX_NAMESPACE");
    launcher_name_loosely(process, name ? name : "pmi", claim);
    return TRUE;
}

const Launcher pmi_launcher = {.name = "pmi", .last_resort = TRUE, .claim = claim_rank};
