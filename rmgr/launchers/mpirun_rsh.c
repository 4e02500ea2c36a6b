/* MVAPICH's mpirun_rsh, which starts an mpispawn on each node. Ranks inherit what that was told. */
#include "rmgr/base/hostlist.h"
#include "rmgr/launchers/launcher.h"

#define HEAD_PID "MPISPAWN_MPIRUN_ID"

static LauncherPart part(const Process *process)
{
    if (process_runs(process, "mpirun_rsh"))
        return process->forked ? PART_DAEMON : PART_HEAD;
    return process_runs(process, "mpispawn") ? PART_DAEMON : PART_NONE;
}

static char *name_launch(guint head_pid, const char *head_host)
{
    g_autofree char *host = host_key(head_host);
    return g_strdup_printf("mpirun_rsh-%s-%u", host, head_pid);
}

static char *family(const Process *process)
{
    if (part(process) == PART_HEAD)
        return name_launch((guint)process->pid, process->node->host);
    const char *host = process_variable(process, "MPISPAWN_MPIRUN_HOST");
    guint pid = 0;
    return host && process_number(process, HEAD_PID, &pid) ? name_launch(pid, host) : NULL;
}

static gboolean claim_rank(const Process *process, Claim *claim)
{
    if (part(process) != PART_NONE || !process_variable(process, HEAD_PID) ||
        !process_number(process, "PMI_ID MV2_COMM_WORLD_RANK", &claim->number))
        return FALSE;
    claim->family = family(process);
    claim->key = g_strdup(claim->family);
    process_number(process, "MPISPAWN_GLOBAL_NPROCS MPIRUN_NPROCS MV2_COMM_WORLD_SIZE", &claim->size);
    const Process *daemon = process_ancestor(process, "mpispawn");
    claim->orphan = !daemon || daemon->gone;
    return claim->key != NULL;
}

static void hosts(const Process *daemon, GPtrArray *found)
{
    launcher_remote_hosts(daemon, HEAD_PID "=", found);
}

const Launcher mpirun_rsh_launcher = {
    .name = "mpirun_rsh", .claim = claim_rank, .part = part, .family = family, .hosts = hosts};
