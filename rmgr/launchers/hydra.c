/* Hydra, of MPICH, MVAPICH and Intel MPI. Its ranks' variables do not name the launch; its proxies do. */
#include "rmgr/launchers/launcher.h"

#define HEADS "mpiexec.hydra"
#define PROXIES "hydra_pmi_proxy pmi_proxy hydra_bstrap_pr*"
#define CONTACT "--control-port"

static char *family(const Process *daemon)
{
    return launcher_daemon_option(daemon, CONTACT);
}

static gboolean claim_rank(const Process *process, Claim *claim)
{
    if (!process_number(process, "PMI_RANK PMI_ID", &claim->number))
        return FALSE;
    const Process *proxy = process_ancestor(process, PROXIES);
    if (!proxy && !process_variable(process, "MPI_LOCALRANKID"))
        return FALSE;
    process_number(process, "PMI_SIZE", &claim->size);
    claim->orphan = !proxy || proxy->gone;
    claim->family = proxy ? family(proxy) : NULL;
    if (!claim->family) {
        char *key = launcher_key_in_job(process, "hydra");
        claim->key = key ? key : g_strdup("hydra");
        claim->family = g_strdup(claim->key);
        return TRUE;
    }
    g_autofree char *group = process_option(proxy, "--pgid");
    claim->key = g_strdup_printf("%s/%s", claim->family, group ? group : "0");
    return TRUE;
}

static LauncherPart part(const Process *process)
{
    if (process_runs(process, HEADS))
        return PART_HEAD;
    return process_runs(process, PROXIES) ? PART_DAEMON : PART_NONE;
}

static void hosts(const Process *daemon, GPtrArray *found)
{
    launcher_remote_hosts(daemon, CONTACT, found);
}

const Launcher hydra_launcher = {
    .name = "hydra", .claim = claim_rank, .part = part, .family = family, .hosts = hosts};
