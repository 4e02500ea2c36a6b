/* The ranks that `ranktop demo` starts where there is no MPI. */
#include "rmgr/launchers/launcher.h"

static char *family_of_head(const Process *any, guint head_pid)
{
    return g_strdup_printf("demo-%s-%u", any->node->host, head_pid);
}

static gboolean claim_rank(const Process *process, Claim *claim)
{
    guint head_pid;
    if (!process_number(process, "RANKTOP_LAUNCH", &head_pid) ||
        !process_number(process, "RANKTOP_RANK", &claim->number) ||
        !process_number(process, "RANKTOP_SIZE", &claim->size))
        return FALSE;
    claim->family = family_of_head(process, head_pid);
    claim->key = g_strdup(claim->family);
    const Process *head = process->parent;
    while (head && (guint)head->pid != head_pid)
        head = head->parent;
    claim->orphan = !head || head->gone;
    return TRUE;
}

static gboolean has_rank_below(const Process *process, guint head_pid, guint depth)
{
    for (guint i = 0; i < process->children->len; i++) {
        const Process *child = process->children->pdata[i];
        guint named = 0;
        process_number(child, "RANKTOP_LAUNCH", &named);
        if (named == head_pid || (depth > 1 && has_rank_below(child, head_pid, depth - 1)))
            return TRUE;
    }
    return FALSE;
}

static LauncherPart part(const Process *process)
{
    return has_rank_below(process, (guint)process->pid, 2) ? PART_HEAD : PART_NONE;
}

static char *family(const Process *head)
{
    return family_of_head(head, (guint)head->pid);
}

const Launcher demo_launcher = {.name = "demo", .claim = claim_rank, .part = part, .family = family};
