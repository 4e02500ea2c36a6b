/* Hydra, of MPICH and MVAPICH, whose ranks' variables do not name the launch though its proxies' arguments
 * do; and of Intel MPI since 2019, where it is the other way round. */
#include "rmgr/launchers/launcher.h"

#define HEADS "mpiexec.hydra"
#define PROXIES "hydra_pmi_proxy pmi_proxy hydra_bstrap_pr*"
#define CONTACT "--control-port"
#define INTEL_CONTACT "--upstream-port"
#define INTEL_ID "I_MPI_HYDRA_UUID"

/* The head does not show the id that it gives its ranks, but that starts with the bytes of its pid. */
static char *intel_family(guint32 head_pid)
{
    return g_strdup_printf("intel-%u", head_pid);
}

static char *intel_family_of_id(const char *id)
{
    return intel_family(GUINT32_SWAP_LE_BE((guint32)g_ascii_strtoull(id, NULL, 16)));
}

static LauncherPart part(const Process *process)
{
    if (process_runs(process, HEADS))
        return PART_HEAD;
    return process_runs(process, PROXIES) ? PART_DAEMON : PART_NONE;
}

static char *family(const Process *daemon)
{
    char *contact = launcher_daemon_option(daemon, CONTACT);
    if (contact)
        return contact;
    if (part(daemon) == PART_HEAD)
        return daemon->children->len ? intel_family((guint32)daemon->pid) : NULL;
    const Process *rank = process_child_given(daemon, INTEL_ID);
    return rank ? intel_family_of_id(process_variable(rank, INTEL_ID)) : NULL;
}

static void name_launch(const Process *process, const Process *proxy, Claim *claim)
{
    const char *id = process_variable(process, INTEL_ID);
    claim->family = proxy ? process_option(proxy, CONTACT) : NULL;
    if (claim->family) {
        g_autofree char *group = process_option(proxy, "--pgid");
        claim->key = g_strjoin("/", claim->family, group, NULL);
    } else if (id) {
        claim->family = intel_family_of_id(id);
        claim->key = g_strjoin("/", id, process_variable(process, "HYDRA_BSTRAP_PGID"), NULL);
    } else {
        launcher_name_loosely(process, "hydra", claim);
    }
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
    name_launch(process, proxy, claim);
    return TRUE;
}

static void hosts(const Process *daemon, GPtrArray *found)
{
    launcher_remote_hosts(daemon, CONTACT, found);
    launcher_remote_hosts(daemon, INTEL_CONTACT, found);
}

static gboolean infer(Process *hidden)
{
    static const SiblingVariables names = {"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"};
    return launcher_infer_from_siblings(hidden, &names);
}

const Launcher hydra_launcher = {
    .name = "hydra", .claim = claim_rank, .part = part, .family = family, .hosts = hosts, .infer = infer};
