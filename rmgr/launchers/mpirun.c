/* Open MPI. In version 4 a launch is named by its head's contact address, since the job number has only
 * 16 bits that vary. In version 5 it is the namespace, "prterun-HOST-PID@N", without the N. */
#include "rmgr/launchers/launcher.h"
#include "rmgr/model/hostlist.h"

#define HEADS "orterun prterun prte"
#define DAEMONS "orted prted"
#define CONTACT_4 "orte_hnp_uri"
#define CONTACT_5 "prte_hnp_uri"

static char *namespace_family(const char *name)
{
    return name && strchr(name, '@') ? g_strndup(name, strcspn(name, "@")) : NULL;
}

static char *family_in_variables(const Process *process)
{
    const char *contact = process_variable(process, "OMPI_MCA_" CONTACT_4);
    return contact ? g_strdup(contact) : namespace_family(process_variable(process, "PMIX_NAMESPACE"));
}

static gboolean claim_rank(const Process *process, Claim *claim)
{
    const char *name = process_first_variable(process, "PMIX_NAMESPACE OMPI_MCA_ess_base_jobid");
    if (!name || !process_number(process, "OMPI_COMM_WORLD_RANK", &claim->number))
        return FALSE;
    claim->family = family_in_variables(process);
    if (!claim->family)
        return FALSE;
    const char *port = strrchr(claim->family, ':');
    claim->key = g_strconcat(name, port, NULL);
    process_number(process, "OMPI_COMM_WORLD_SIZE", &claim->size);
    const Process *daemon = process_ancestor(process, HEADS " " DAEMONS);
    claim->orphan = !daemon || daemon->gone;
    return TRUE;
}

static LauncherPart part(const Process *process)
{
    if (process_runs(process, HEADS))
        return PART_HEAD;
    return process_runs(process, DAEMONS) ? PART_DAEMON : PART_NONE;
}

static char *family(const Process *daemon)
{
    char *contact = launcher_daemon_option(daemon, CONTACT_4);
    if (contact)
        return contact;
    g_autofree char *contact_5 = launcher_daemon_option(daemon, CONTACT_5);
    if (contact_5)
        return namespace_family(contact_5);
    const Process *rank = process_child_given(daemon, "PMIX_NAMESPACE");
    return rank ? family_in_variables(rank) : NULL;
}

/* "login,n[2:1-4,7]@0(6)" becomes "login,n[01-04,07]". */
static char *host_list_of_regex(const char *regex)
{
    GString *list = g_string_new(NULL);
    guint width = 0;
    for (char *at = (char *)regex; *at && *at != '@';) {
        if (*at == '[') {
            g_string_append_c(list, '[');
            width = (guint)g_ascii_strtoull(at + 1, &at, 10) % 32;
            at += *at == ':';
        } else if (width && g_ascii_isdigit(*at)) {
            g_string_append_printf(list, "%0*" G_GUINT64_FORMAT, (int)width, g_ascii_strtoull(at, &at, 10));
        } else {
            width = *at == ']' ? 0 : width;
            g_string_append_c(list, *at++);
        }
    }
    return g_string_free(list, FALSE);
}

static void hosts(const Process *daemon, GPtrArray *found)
{
    launcher_remote_hosts(daemon, CONTACT_4, found);
    launcher_remote_hosts(daemon, CONTACT_5, found);
    g_autofree char *regex =
        part(daemon) == PART_HEAD ? launcher_daemon_option(daemon, "orte_node_regex") : NULL;
    if (!regex)
        return;
    g_autofree char *list = host_list_of_regex(regex);
    GPtrArray *all = hostlist_expand(list, NULL);
    if (all)
        g_ptr_array_extend_and_steal(found, all);
}

const Launcher mpirun_launcher = {
    .name = "mpirun", .claim = claim_rank, .part = part, .family = family, .hosts = hosts};
