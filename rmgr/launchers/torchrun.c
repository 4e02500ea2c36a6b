/* PyTorch's torchrun, and what embeds it, such as accelerate. Each node has a head of its own. */
#include "rmgr/base/hostlist.h"
#include "rmgr/launchers/launcher.h"

#define RUN_ID "TORCHELASTIC_RUN_ID"
#define PYTHONS "python* pt_elastic"

static const Process *first_worker(const Process *process)
{
    return process_child_given(process, RUN_ID);
}

static LauncherPart part(const Process *process)
{
    if (!process_runs(process, PYTHONS))
        return PART_NONE;
    g_autofree char *program = process_program(process);
    gboolean named = word_listed(program, "torchrun torch.distributed.run torch.distributed.launch");
    return named || first_worker(process) ? PART_HEAD : PART_NONE;
}

static gboolean spans_nodes(const Process *worker)
{
    return g_strcmp0(process_variable(worker, "WORLD_SIZE"), process_variable(worker, "LOCAL_WORLD_SIZE")) !=
           0;
}

static const char *master_of(const Process *worker)
{
    const char *master = process_variable(worker, "MASTER_ADDR");
    gboolean here = !master || !spans_nodes(worker) || word_listed(master, "localhost* 127.* ::1 0.0.0.0");
    return here ? worker->node->host : master;
}

/* The run's id is often "none", so the rendezvous port is part of the name. */
static char *run_of(const Process *worker)
{
    return g_strjoin(":", process_variable(worker, RUN_ID), process_variable(worker, "MASTER_PORT"), NULL);
}

static char *family_of_worker(const Process *worker)
{
    g_autofree char *master = host_key(master_of(worker));
    g_autofree char *run = run_of(worker);
    return g_strdup_printf("%s@%s", run, master);
}

static gboolean claim_worker(const Process *process, Claim *claim)
{
    if (!process_variable(process, RUN_ID) || !process_number(process, "RANK", &claim->number))
        return FALSE;
    process_number(process, "WORLD_SIZE", &claim->size);
    claim->family = family_of_worker(process);
    /* Inside a job the address is left out, so that nodes that spell it differently stay one step. */
    g_autofree char *run = run_of(process);
    char *key = spans_nodes(process) ? launcher_key_in_job(process, run) : NULL;
    claim->key = key ? key : g_strdup(claim->family);
    const Process *head = process_ancestor(process, PYTHONS);
    claim->orphan = !head || head->gone;
    return TRUE;
}

static char *family(const Process *head)
{
    const Process *worker = first_worker(head);
    return worker ? family_of_worker(worker) : NULL;
}

static void hosts(const Process *head, GPtrArray *found)
{
    const Process *worker = first_worker(head);
    if (worker && g_strcmp0(process_variable(worker, "GROUP_RANK"), "0") != 0)
        g_ptr_array_add(found, g_strdup(master_of(worker)));
}

const Launcher torchrun_launcher = {
    .name = "torchrun", .claim = claim_worker, .part = part, .family = family, .hosts = hosts};
