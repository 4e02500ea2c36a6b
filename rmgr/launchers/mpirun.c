/* Open MPI. In version 4 a launch is named by its head's contact address, since the job number has only
 * 16 bits that vary. In version 5 it is the namespace, "prterun-HOST-PID@N", without the N. */
#include "rmgr/base/hostlist.h"
#include "rmgr/base/listing.h"
#include "rmgr/launchers/launcher.h"

#define HEADS "orterun prterun prte"
#define DAEMONS "orted prted"
#define CONTACT_4 "orte_hnp_uri"
#define NODES_4 "orte_node_regex"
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

/* Without tree spawn, version 4's daemons detach and leave their head with no children to read. */
static char *contact_in_session_folder(const Process *head)
{
    const char *temporary = process_first_variable(head, "OMPI_MCA_orte_tmpdir_base TMPDIR TEMP TMP");
    const char *host = head->node->host;
    g_autofree char *path =
        g_strdup_printf("%s/ompi.%.*s.%u/pid.%d/contact.txt", temporary ? temporary : "/tmp",
                        (int)strcspn(host, "."), host, head->uid, head->pid);
    const char *text = head->node->read_file(head, path, NULL);
    return text && strchr(text, '\n') ? g_strndup(text, strcspn(text, "\n")) : NULL;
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
    if (rank)
        return family_in_variables(rank);
    return process_runs(daemon, "orterun") ? contact_in_session_folder(daemon) : NULL;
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

static void add_listed(const char *list, GPtrArray *found)
{
    g_autoptr(GArray) nodes = list ? hostfile_parse(list, "mpirun", NULL) : NULL;
    for (guint i = 0; nodes && i < nodes->len; i++)
        g_ptr_array_add(found, g_strdup(g_array_index(nodes, NodeInfo, i).name));
}

static void add_typed_hosts(const Process *head, GPtrArray *found)
{
    for (char **word = head->arguments; word[0] && word[1]; word++) {
        if (word_listed(*word, "-H -host --host")) {
            g_autofree char *lines = g_strdelimit(g_strdup(word[1]), ",", '\n');
            add_listed(lines, found);
        } else if (word_listed(*word, "-hostfile --hostfile -machinefile --machinefile")) {
            add_listed(head->node->read_file(head, word[1], NULL), found);
        }
    }
}

static void hosts(const Process *daemon, GPtrArray *found)
{
    launcher_remote_hosts(daemon, CONTACT_4, found);
    launcher_remote_hosts(daemon, CONTACT_5, found);
    if (!process_runs(daemon, "orterun"))
        return;
    g_autofree char *regex = launcher_daemon_option(daemon, NODES_4);
    const Process *rank = process_child_given(daemon, "OMPI_MCA_" NODES_4);
    if (!regex && !rank) {
        add_typed_hosts(daemon, found);
        return;
    }
    g_autofree char *list = host_list_of_regex(regex ? regex : process_variable(rank, "OMPI_MCA_" NODES_4));
    add_listed(list, found);
}

/* Version 4 passes any other placement on to its ranks as a setting. */
static gboolean in_blocks(const Process *rank)
{
    return process_variable(rank, "OMPI_MCA_" CONTACT_4) &&
           !process_first_variable(rank, "OMPI_MCA_rmaps OMPI_MCA_rmaps_base_mapping_policy "
                                         "OMPI_MCA_rmaps_base_ranking_policy OMPI_MCA_rmaps_base_bynode "
                                         "OMPI_MCA_orte_rankfile OMPI_MCA_rmaps_rank_file_path");
}

static gboolean infer(Process *hidden)
{
    static const SiblingVariables names = {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
                                           "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE",
                                           in_blocks};
    return launcher_infer_from_siblings(hidden, &names);
}

const Launcher mpirun_launcher = {
    .name = "mpirun", .claim = claim_rank, .part = part, .family = family, .hosts = hosts, .infer = infer};
