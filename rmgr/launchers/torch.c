/* PyTorch's workers that have no torchrun id. RANK alone proves nothing: scripts copy it from the scheduler's
 * number, and ranks pass it to their helpers. So a worker is known by what its parent has done. */
#include "rmgr/base/hostlist.h"
#include "rmgr/base/launch.h"
#include "rmgr/launchers/launcher.h"

#define PYTHONS "python*"
#define RUN_ID "TORCHELASTIC_RUN_ID"
#define NUMBERS "RANK LOCAL_RANK"
#define PORT_OPTION "--master_port="

typedef enum {
    STYLE_NONE,
    STYLE_VARIABLES, /* it gives each child another number, as DeepSpeed and shell loops do */
    STYLE_FIRST, /* it is the node's first worker, and runs its own script again for the others: Lightning */
    STYLE_SPAWN, /* torch.multiprocessing.spawn, whose workers are numbered by position */
} Style;

/* What a process's children show of it. */
typedef struct {
    Style style;
    const Process *worker; /* any of them */
    guint count;           /* how many workers the node should have */
    gboolean sets_rank;    /* else any RANK of theirs is inherited */
} Parent;

static gboolean has_number(const Process *process)
{
    guint number = 0;
    return !process->gone && !process->forked && !process_variable(process, RUN_ID) &&
           process_number(process, NUMBERS, &number) && process_number(process, "WORLD_SIZE", &number);
}

static gboolean is_multiprocessing_child(const Process *process)
{
    return process->parent && process_runs(process->parent, PYTHONS) && !process->zombie &&
           !process_variable(process, RUN_ID) &&
           (process->forked ||
            g_strv_contains((const char *const *)process->arguments, "--multiprocessing-fork"));
}

static gboolean has_spawn_frames(const Process *process, guint *index, guint *count)
{
    return process->node->spawned_as && is_multiprocessing_child(process) &&
           process->node->communicates(process) && process->node->spawned_as(process, index, count);
}

/* A worker's forks, such as its data loaders, have its frames too. */
static gboolean is_spawned(const Process *process, guint *index, guint *count)
{
    return is_multiprocessing_child(process) && !has_spawn_frames(process->parent, index, count) &&
           has_spawn_frames(process, index, count);
}

/* The task of another launcher that the process is in. */
static gboolean outer_claim(const Process *process, Claim *claim)
{
    for (const Launcher *const *each = launchers_all(); *each; each++)
        if (!g_str_equal((*each)->name, LAUNCH_TORCH) && (*each)->claim(process, claim))
            return TRUE;
    return FALSE;
}

/* Without a task on each node, workers elsewhere could not be numbered with these. */
static gboolean may_have_unseen_peers(const Process *parent)
{
    guint nodes = 1;
    process_number(parent, "SLURM_JOB_NUM_NODES PBS_NUM_NODES", &nodes);
    Claim outer = {0};
    const gboolean in_task = outer_claim(parent, &outer);
    claim_clear(&outer);
    return nodes > 1 && !in_task;
}

/* Until all have imported their modules, those that have not would seem to be missing. */
static Parent as_spawner(const Process *process)
{
    Parent parent = {STYLE_SPAWN};
    guint found = 0;
    gboolean others = FALSE;
    for (guint i = 0; i < process->children->len; i++) {
        const Process *child = process->children->pdata[i];
        guint index = 0;
        guint count = 0;
        if (!is_spawned(child, &index, &count)) {
            others |= is_multiprocessing_child(child);
            continue;
        }
        found++;
        parent.worker = child;
        parent.count = MAX(parent.count, MAX(count, index + 1));
    }
    if (!found || (others && found < parent.count) || may_have_unseen_peers(process))
        return (Parent){STYLE_NONE};
    return parent;
}

static gboolean runs_same_script(const Process *one, const Process *other)
{
    g_autofree char *first = process_program(one);
    g_autofree char *second = process_program(other);
    return process_runs(one, PYTHONS) && g_str_equal(first, second) && !word_listed(first, PYTHONS);
}

/* All nodes have equally many workers, of which the last here may have ended. */
static guint even_share(const Process *worker, guint least)
{
    guint size = 0;
    process_number(worker, "WORLD_SIZE", &size);
    process_number(worker, "LOCAL_WORLD_SIZE LOCAL_SIZE", &least);
    for (guint count = MAX(least, 1); count <= MIN(size, 2 * (guint64)least) && count < G_MAXUINT16; count++)
        if (size % count == 0)
            return count;
    return least;
}

static gboolean differ(const Process *one, const Process *other, const char *name)
{
    return g_strcmp0(process_variable(one, name), process_variable(other, name)) != 0;
}

static gboolean numbers_differ(const Process *one, const Process *other)
{
    return differ(one, other, "RANK") || differ(one, other, "LOCAL_RANK");
}

static gboolean is_given_number(const Process *child)
{
    return has_number(child) && numbers_differ(child, child->parent);
}

static guint position_of(const Process *worker)
{
    guint position = 0;
    process_number(worker, "LOCAL_RANK RANK", &position);
    return position;
}

static Parent as_parent(const Process *process)
{
    Parent parent = {STYLE_NONE};
    gboolean several = FALSE;
    const Process *copy = NULL; /* the lowest of those that run its own script */
    guint highest = 0;
    for (guint i = 0; !process->foreign && i < process->children->len; i++) {
        const Process *child = process->children->pdata[i];
        if (!is_given_number(child))
            continue;
        several |= parent.worker && numbers_differ(child, parent.worker);
        parent.worker = child;
        parent.sets_rank |= differ(child, process, "RANK");
        if ((!copy || position_of(child) < position_of(copy)) && runs_same_script(process, child))
            copy = child;
        highest = MAX(highest, position_of(child));
    }
    if (parent.worker) {
        g_autofree char *program = process_program(process);
        const gboolean deepspeed = g_str_equal(program, "deepspeed.launcher.launch");
        parent.count = even_share(parent.worker, highest + 1);
        parent.sets_rank |= deepspeed;
        if (copy && (process_variable(copy, "LOCAL_RANK") ? position_of(copy) > 0 : position_of(copy) == 1))
            parent = (Parent){STYLE_FIRST, copy, parent.count, parent.sets_rank};
        else if (several || deepspeed)
            parent.style = STYLE_VARIABLES;
    }
    return parent.style == STYLE_NONE && process_runs(process, PYTHONS) ? as_spawner(process) : parent;
}

static char *name_meeting(const char *address, const char *port, const char *here)
{
    g_autofree char *master =
        host_key(!address || word_listed(address, "localhost* 127.* ::1 0.0.0.0") ? here : address);
    return g_strdup_printf("torch:%s@%s", port ? port : "", master);
}

static char *family_of_worker(const Process *worker)
{
    return name_meeting(process_variable(worker, "MASTER_ADDR"), process_variable(worker, "MASTER_PORT"),
                        worker->node->host);
}

static char *family_of_spawner(const Process *spawner)
{
    return g_strdup_printf("torch-%s-%d", spawner->node->host, spawner->pid);
}

/* For the worker with these variables, or with `first` for its node's first. */
static gboolean claim_by_variables(const Process *worker, const Parent *parent, gboolean first, Claim *claim)
{
    guint node = 0;
    process_number(worker, "WORLD_SIZE", &claim->size);
    process_number(worker, "NODE_RANK GROUP_RANK", &node);
    if (!parent->sets_rank || !process_number(worker, "RANK", &claim->number))
        claim->number = (guint)MIN((guint64)node * parent->count + position_of(worker), G_MAXINT32);
    claim->number -= first ? position_of(worker) : 0;
    if (claim->number >= claim->size) {
        *claim = (Claim){0};
        return FALSE;
    }
    claim->certain = first; /* it may be the very process that another launcher has started */
    claim->family = family_of_worker(worker);
    /* Workers that meet through a file share nothing else that shows. */
    const gboolean by_job = !process_variable(worker, "MASTER_ADDR") && claim->size > parent->count;
    claim->key = by_job ? launcher_key_in_job(worker, LAUNCH_TORCH) : NULL;
    claim->key = claim->key ? claim->key : g_strdup(claim->family);
    return TRUE;
}

static gboolean claim_by_position(const Process *worker, const Parent *parent, Claim *claim)
{
    guint index = 0;
    guint count = 0;
    Claim outer = {0};
    if (!is_spawned(worker, &index, &count))
        return FALSE;
    const gboolean in_task = outer_claim(worker->parent, &outer);
    claim->number = (guint)MIN((guint64)outer.number * parent->count + index, G_MAXINT32);
    claim->size = (guint)MIN((guint64)MAX(outer.size, 1) * parent->count, G_MAXINT32);
    claim->family = family_of_spawner(worker->parent);
    claim->key = in_task ? g_strconcat(outer.key, "/" LAUNCH_TORCH, NULL) : g_strdup(claim->family);
    claim->forked = worker->forked;
    claim_clear(&outer);
    return TRUE;
}

/* A script that starts one worker. In a task, it mostly just passes on the number that the task has. */
static gboolean is_lone_worker(const Process *process)
{
    const Process *script = process->parent;
    if (!has_number(process) || !process_runs(process, PYTHONS) || script->foreign ||
        process_runs(script, PYTHONS) || !process_variable(process, "RANK") ||
        !differ(process, script, "RANK") || process_child_given(process, RUN_ID))
        return FALSE;
    guint size = 0;
    Claim outer = {0};
    process_number(process, "WORLD_SIZE", &size);
    const gboolean passed_on = outer_claim(process, &outer) && (!outer.size || size <= outer.size);
    claim_clear(&outer);
    return size > 1 && !passed_on && process->node->communicates(process);
}

static gboolean claim_worker(const Process *process, Claim *claim)
{
    const Parent own = as_parent(process);
    if (own.style != STYLE_NONE)
        return own.style == STYLE_FIRST && claim_by_variables(own.worker, &own, TRUE, claim);
    guint index = 0;
    guint count = 0;
    if (!process->parent || !(has_number(process) || is_spawned(process, &index, &count)))
        return FALSE;
    const Parent parent = as_parent(process->parent);
    gboolean claimed = FALSE;
    if (parent.style == STYLE_SPAWN)
        claimed = claim_by_position(process, &parent, claim);
    else if (parent.style == STYLE_NONE)
        claimed = is_lone_worker(process) && claim_by_variables(process, &parent, FALSE, claim);
    else if (parent.style == STYLE_FIRST
                 ? is_given_number(process) && runs_same_script(process->parent, process)
                 : is_given_number(process) || (has_number(process) && parent.sets_rank))
        claimed = claim_by_variables(process, &parent, FALSE, claim);
    claim->orphan = claimed && process->parent->gone && process_runs(process->parent, PYTHONS);
    return claimed;
}

/* The `deepspeed` command starts its launcher on each node, directly or through pdsh. */
static char *family_of_deepspeed(const Process *process)
{
    g_autofree char *program =
        process->children->len && process_runs(process, PYTHONS) ? process_program(process) : NULL;
    if (!program || !word_listed(program, "deepspeed ds deepspeed.pt deepspeed.launcher.runner"))
        return NULL;
    g_autofree char *address = launcher_daemon_option(process, "--master_addr=");
    g_autofree char *port = launcher_daemon_option(process, PORT_OPTION);
    return port ? name_meeting(address, port, process->node->host) : NULL;
}

static char *family(const Process *process)
{
    const Parent parent = as_parent(process);
    if (parent.style == STYLE_SPAWN)
        return family_of_spawner(process);
    return parent.style == STYLE_VARIABLES ? family_of_worker(parent.worker) : family_of_deepspeed(process);
}

static LauncherPart part(const Process *process)
{
    if (!process_runs(process, PYTHONS) || process->children->len == 0)
        return PART_NONE;
    g_autofree char *name = family(process);
    if (name)
        return PART_HEAD;
    /* Having PyTorch loaded, it would be taken for its task's rank. */
    g_autofree char *program = process_program(process);
    for (guint i = 0; word_listed(program, "accelerate accelerate-launch accelerate.commands.*") &&
                      i < process->children->len;
         i++)
        if (as_parent(process->children->pdata[i]).style != STYLE_NONE ||
            part(process->children->pdata[i]) != PART_NONE)
            return PART_DAEMON;
    return PART_NONE;
}

static void hosts(const Process *head, GPtrArray *found)
{
    launcher_remote_hosts(head, PORT_OPTION, found);
}

const Launcher torch_launcher = {
    .name = LAUNCH_TORCH, .claim = claim_worker, .part = part, .family = family, .hosts = hosts};
