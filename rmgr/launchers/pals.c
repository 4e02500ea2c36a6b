/* HPE Cray's Parallel Application Launch Service: its mpiexec and aprun. */
#include "rmgr/launchers/launcher.h"

/* Places in the header of the file that PALS_APINFO names, which versions 1 to 5 share. */
enum {
    APINFO_TOTAL_SIZE = 8,
    APINFO_RANK_COUNT = 80,
};

/* The file has an entry for every rank, so the ranks of a node share their daemon's reading where they can.
 */
static guint size_in_apinfo(const Process *rank)
{
    const char *path = process_variable(rank, "PALS_APINFO");
    const Process *parent = rank->parent;
    if (!path || !rank->node->read_file ||
        (parent && g_strcmp0(path, process_variable(parent, "PALS_APINFO")) == 0))
        return 0;
    gsize length = 0;
    const char *bytes =
        rank->node->read_file(parent && !parent->foreign && !parent->gone ? parent : rank, path, &length);
    guint64 total = 0;
    guint32 count = 0;
    if (!bytes || length < APINFO_RANK_COUNT + sizeof count)
        return 0;
    memcpy(&total, bytes + APINFO_TOTAL_SIZE, sizeof total);
    memcpy(&count, bytes + APINFO_RANK_COUNT, sizeof count);
    return total <= length && count < total / sizeof count ? count : 0;
}

static gboolean claim_rank(const Process *process, Claim *claim)
{
    const char *application = process_variable(process, "PALS_APID");
    if (!application || !process_number(process, "PALS_RANKID", &claim->number))
        return FALSE;
    claim->key = g_strdup(application);
    claim->family = g_strdup(application);
    if (!process_number(process, "PMI_SIZE", &claim->size))
        claim->size = size_in_apinfo(process);
    return TRUE;
}

static LauncherPart part(const Process *process)
{
    return process_runs(process, "palsd") ? PART_DAEMON : PART_NONE;
}

const Launcher pals_launcher = {.name = "pals", .claim = claim_rank, .part = part};
