/* Variables are inherited, so a process may carry those of several launchers. A task begins where a claim
 * first differs from the parent's, and takes in all below it down to the next task: the innermost wins. */
#include "rmgr/launchers/census.h"

#include "rmgr/base/hostlist.h"
#include "rmgr/launchers/batch.h"
#include "rmgr/launchers/program.h"

enum {
#define LAUNCHER(name) INDEX_OF_##name,
#include "rmgr/launchers/launchers.def"
#undef LAUNCHER
    LAUNCHER_COUNT,
    ANCESTRY_LIMIT = 512,
};

/* The processes that carry one rank's variables. */
typedef struct {
    const Launcher *launcher;
    Claim claim;
    GPtrArray *members; /* Process, parents first */
    gboolean holds_launcher;
    gboolean holds_ranktop;
    const Process *queued; /* a member that is a launcher, and whose step has yet to start */
} LaunchedTask;

typedef struct {
    const Launcher *launcher;
    const Process *process;
    LauncherPart part;
    char *outer_family; /* freed by place_daemon */
} Daemon;

typedef struct {
    const Process *shell; /* NULL where only what has detached from it is in sight */
    GPtrArray *roots;     /* Process: the shell first */
    gboolean holds_launcher;
} BatchScript;

typedef struct {
    GHashTable *scripts; /* key -> BatchScript */
    GPtrArray *tasks;
    GHashTable *task_index; /* "launcher number key" -> LaunchedTask */
    GArray *daemons;
    GPtrArray *launches;
} Census;

/* What a process hands down to its children. */
typedef struct {
    const Claim *claims[LAUNCHER_COUNT];
    LaunchedTask *task;
    BatchScript *script;
    gboolean placed;    /* in a script, in a launch or below ranktop, where no script can begin */
    const char *family; /* of the outermost launch, to whose job those inside it belong */
    guint depth;
} Heritage;

static void found_launch_free(gpointer data)
{
    FoundLaunch *found = data;
    launch_free(found->launch);
    g_array_unref(found->ranks);
    g_free(found);
}

static void task_free(gpointer data)
{
    LaunchedTask *task = data;
    claim_clear(&task->claim);
    g_ptr_array_unref(task->members);
    g_free(task);
}

static void script_free(gpointer script)
{
    g_ptr_array_unref(((BatchScript *)script)->roots);
    g_free(script);
}

/* NULL unless the process is a batch script's shell, or has detached from one. Where it is `placed`, only a
 * launcher's daemon can start a script. */
static BatchScript *script_begin(Census *census, const Process *process, gboolean placed)
{
    char *key = process->foreign ? NULL : launchers_script_key(process);
    gboolean is_shell = key != NULL;
    if (!key && !placed && !process->foreign)
        key = batch_key(process, &is_shell);
    if (!key)
        return NULL;
    BatchScript *script = g_hash_table_lookup(census->scripts, key);
    if (script) {
        g_free(key);
    } else {
        script = g_new0(BatchScript, 1);
        script->roots = g_ptr_array_new();
        g_hash_table_insert(census->scripts, key, script);
    }
    if (is_shell && !process->gone && (!script->shell || process->age > script->shell->age))
        script->shell = process;
    g_ptr_array_insert(script->roots, script->shell == process ? 0 : -1, (gpointer)process);
    return script;
}

/* A helper that left its parent, or a container's first process, joins the task that it came from. */
static LaunchedTask *task_for(Census *census, const Launcher *launcher, const Claim *claim,
                              const char *family)
{
    char *name = g_strdup_printf("%s %u %s", launcher->name, claim->number, claim->key);
    LaunchedTask *task = g_hash_table_lookup(census->task_index, name);
    if (!task) {
        task = g_new0(LaunchedTask, 1);
        *task = (LaunchedTask){.launcher = launcher, .claim = *claim, .members = g_ptr_array_new()};
        task->claim.key = g_strdup(claim->key);
        task->claim.family = g_strdup(family);
        g_ptr_array_add(census->tasks, task);
    }
    g_hash_table_insert(census->task_index, name, task);
    return task;
}

static void task_begin(LaunchedTask *task, const Process *process, const Claim *claim)
{
    const Process *first = task->members->len ? task->members->pdata[0] : NULL;
    gboolean leads =
        !first || (claim->orphan == task->claim.orphan ? process->age > first->age : !claim->orphan);
    if (leads)
        task->claim.orphan = claim->orphan;
    g_ptr_array_insert(task->members, leads ? 0 : -1, (gpointer)process);
}

static gboolean note_daemon(Census *census, const Process *process, const char *outer_family)
{
    for (const Launcher *const *each = launchers_all(); *each; each++) {
        Daemon daemon = {*each, process, (*each)->part ? (*each)->part(process) : PART_NONE};
        if (daemon.part == PART_NONE)
            continue;
        if (process->gone || process->foreign)
            return TRUE;
        if (outer_family)
            daemon = (Daemon){*each, process, PART_DAEMON, g_strdup(outer_family)};
        g_array_append_val(census->daemons, daemon);
        return TRUE;
    }
    return FALSE;
}

static gboolean is_queued_launcher(const Process *process)
{
    for (const Launcher *const *each = launchers_all(); *each; each++)
        if ((*each)->is_queued && (*each)->part(process) != PART_NONE)
            return (*each)->is_queued(process);
    return FALSE;
}

/* Fills `claims` and hands them down. Returns the index of the launcher whose task begins here, or -1. */
static int read_claims(const Process *process, Claim claims[LAUNCHER_COUNT], Heritage *heritage)
{
    int winner = -1;
    for (int i = 0; i < LAUNCHER_COUNT; i++) {
        const Launcher *launcher = launchers_all()[i];
        if (!launcher->claim(process, &claims[i]))
            continue;
        const Claim *before = heritage->claims[i];
        heritage->claims[i] = &claims[i];
        gboolean inherited =
            before && before->number == claims[i].number && g_str_equal(before->key, claims[i].key);
        gboolean nested = heritage->task && !heritage->task->launcher->last_resort;
        if (inherited || (launcher->last_resort && nested))
            continue;
        if (winner < 0 || (claims[i].certain && !claims[winner].certain))
            winner = i;
    }
    return winner;
}

static void visit(Census *census, const Process *process, Heritage heritage)
{
    Claim submitters[LAUNCHER_COUNT] = {0};
    for (int i = 0; i < LAUNCHER_COUNT; i++) {
        const Process *shell =
            launchers_all()[i]->batch_shell ? launchers_all()[i]->batch_shell(process) : NULL;
        if (shell)
            read_claims(shell, submitters, &heritage);
    }
    Claim claims[LAUNCHER_COUNT] = {0};
    int winner = read_claims(process, claims, &heritage);
    const char *family = heritage.family || winner < 0 ? heritage.family : claims[winner].family;
    /* No rank of its own stands for such a launcher, so it stays a part of the task that has started it. */
    const gboolean queued = (heritage.task || winner >= 0) && is_queued_launcher(process);
    gboolean daemon = !queued && note_daemon(census, process, family);
    gboolean ranktop = winner != INDEX_OF_demo && program_is_ranktop(process);
    if (heritage.task && !process->gone) {
        heritage.task->holds_launcher |= daemon || winner >= 0;
        heritage.task->holds_ranktop |= ranktop;
    }

    BatchScript *begun = winner < 0 ? script_begin(census, process, heritage.placed) : NULL;
    heritage.script = begun ? begun : heritage.script;
    if (heritage.script && !process->gone && !ranktop)
        heritage.script->holds_launcher |= daemon || winner >= 0;
    heritage.placed |= heritage.script || ranktop || winner >= 0;
    heritage.script = ranktop ? NULL : heritage.script;

    if (daemon || ranktop) {
        heritage.task = NULL;
    } else if (winner >= 0) {
        heritage.task = task_for(census, launchers_all()[winner], &claims[winner], family);
        task_begin(heritage.task, process, &claims[winner]);
    } else if (heritage.task) {
        g_ptr_array_add(heritage.task->members, (gpointer)process);
    }
    if (queued && heritage.task)
        heritage.task->queued = process;

    heritage.family = family;
    heritage.depth++;
    for (guint i = 0; i < process->children->len && heritage.depth < ANCESTRY_LIMIT; i++)
        visit(census, process->children->pdata[i], heritage);
    for (guint i = 0; i < LAUNCHER_COUNT; i++) {
        claim_clear(&claims[i]);
        claim_clear(&submitters[i]);
    }
}

static FoundLaunch *add_launch(GPtrArray *launches, const char *launcher, const char *key, const char *family)
{
    FoundLaunch *found = g_new0(FoundLaunch, 1);
    found->launch = launch_new(launcher);
    found->launch->key = g_strdup(key);
    found->launch->family = g_strdup(family);
    found->ranks = g_array_new(FALSE, FALSE, sizeof(FoundRank));
    g_ptr_array_add(launches, found);
    return found;
}

static FoundLaunch *launch_for(GPtrArray *launches, const char *launcher, const char *key, const char *family)
{
    for (guint i = launches->len; i-- > 0;) {
        FoundLaunch *found = launches->pdata[i];
        if (g_strcmp0(found->launch->key, key) == 0 && g_str_equal(found->launch->launcher, launcher))
            return found;
    }
    return add_launch(launches, launcher, key, family);
}

/* A script that sleeps may yet give up on the step. */
static gboolean only_awaits_step(const LaunchedTask *task, const Process *rank)
{
    const Process *above = task->queued;
    while (above && above != rank)
        above = above->parent;
    gboolean only = above && !task->holds_launcher;
    for (guint i = 0; only && i < task->members->len; i++) {
        const Process *member = task->members->pdata[i];
        only = member->gone || !process_runs(member, "sleep timeout");
    }
    return only;
}

static void place_task(Census *census, const LaunchedTask *task)
{
    const Process *process = task->claim.forked ? task->members->pdata[0] : program_choose(task->members);
    if (!process || process->gone || (task->holds_ranktop && program_is_wrapper(process)) ||
        (task->holds_launcher && !process->node->communicates(process)))
        return;
    FoundLaunch *found =
        launch_for(census->launches, task->launcher->name, task->claim.key, task->claim.family);
    FoundRank rank = {task->claim.number, process, task->members->pdata[0], task->claim.orphan,
                      only_awaits_step(task, process)};
    g_array_append_val(found->ranks, rank);
    found->launch->size = MAX(found->launch->size, task->claim.size);
}

static void place_script(gpointer key, gpointer data, gpointer launches)
{
    const BatchScript *script = data;
    g_autoptr(GPtrArray) ranks = script->shell && !script->holds_launcher ? batch_ranks(script->roots) : NULL;
    if (!ranks || ranks->len == 0)
        return;
    FoundLaunch *found = add_launch(launches, LAUNCH_BATCH, key, NULL);
    found->launch->program = batch_command(ranks, script->shell);
    for (guint i = 0; i < ranks->len; i++)
        g_array_append_vals(found->ranks, &(FoundRank){i, ranks->pdata[i], script->shell}, 1);
}

static void add_hosts(Launch *launch, const Daemon *daemon)
{
    if (!daemon->launcher->hosts)
        return;
    g_autoptr(GPtrArray) hosts = g_ptr_array_new_with_free_func(g_free);
    for (char **known = launch->hosts; known && *known; known++)
        g_ptr_array_add(hosts, g_strdup(*known));
    daemon->launcher->hosts(daemon->process, hosts);

    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_hash_table_add(seen, host_key(daemon->process->node->host));
    g_autoptr(GStrvBuilder) others = g_strv_builder_new();
    for (guint i = 0; i < hosts->len; i++)
        if (g_hash_table_add(seen, host_key(hosts->pdata[i])))
            g_strv_builder_add(others, hosts->pdata[i]);
    g_strfreev(launch->hosts);
    launch->hosts = g_hash_table_size(seen) > 1 ? g_strv_builder_end(others) : NULL;
}

static void join_daemon(FoundLaunch *found, const Daemon *daemon)
{
    /* Of two heads, the older has started the other. */
    gboolean head =
        daemon->part == PART_HEAD && (!found->launch->head_pid || daemon->process->age > found->daemon->age);
    if (head)
        found->launch->head_pid = daemon->process->pid;
    if (head || !found->daemon)
        found->daemon = daemon->process;
    add_hosts(found->launch, daemon);
}

static void place_daemon(Census *census, const Daemon *daemon)
{
    g_autofree char *family = daemon->outer_family;
    if (!family && daemon->launcher->family)
        family = daemon->launcher->family(daemon->process);
    if (!family)
        return;
    gboolean joined = FALSE;
    for (guint i = 0; i < census->launches->len; i++) {
        FoundLaunch *found = census->launches->pdata[i];
        if (g_strcmp0(found->launch->family, family) == 0) {
            join_daemon(found, daemon);
            joined = TRUE;
        }
    }
    if (!joined)
        join_daemon(add_launch(census->launches, daemon->launcher->name, NULL, family), daemon);
}

/* Beside ranks whose daemon lives, an orphan that does not communicate is what a dead rank left behind. */
static void drop_strays(GArray *ranks)
{
    gboolean attended = FALSE;
    for (guint i = 0; i < ranks->len; i++)
        attended |= !g_array_index(ranks, FoundRank, i).orphan;
    for (guint i = ranks->len; attended && i-- > 0;) {
        const FoundRank *rank = &g_array_index(ranks, FoundRank, i);
        if (rank->orphan && !rank->process->node->communicates(rank->process))
            g_array_remove_index(ranks, i);
    }
}

static int compare_numbers(gconstpointer a, gconstpointer b)
{
    return (int)((const FoundRank *)a)->number - (int)((const FoundRank *)b)->number;
}

static void finish_launch(gpointer data, gpointer unused G_GNUC_UNUSED)
{
    FoundLaunch *found = data;
    drop_strays(found->ranks);
    g_array_sort(found->ranks, compare_numbers);
    if (found->ranks->len)
        found->launch->program = process_program(g_array_index(found->ranks, FoundRank, 0).process);
}

GPtrArray *census_take(const GPtrArray *roots)
{
    g_autoptr(GPtrArray) tasks = g_ptr_array_new_with_free_func(task_free);
    g_autoptr(GHashTable) task_index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) daemons = g_array_new(FALSE, FALSE, sizeof(Daemon));
    g_autoptr(GHashTable) scripts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, script_free);
    Census census = {scripts, tasks, task_index, daemons, g_ptr_array_new_with_free_func(found_launch_free)};

    for (guint i = 0; i < roots->len; i++)
        visit(&census, roots->pdata[i], (Heritage){0});
    for (guint i = 0; i < tasks->len; i++)
        place_task(&census, tasks->pdata[i]);
    for (guint i = 0; i < daemons->len; i++)
        place_daemon(&census, &g_array_index(daemons, Daemon, i));
    g_ptr_array_foreach(census.launches, finish_launch, NULL);
    g_hash_table_foreach(scripts, place_script, census.launches);
    return census.launches;
}

void census_adopt(GPtrArray *launches, const char *key, guint number, const Process *process)
{
    FoundLaunch *found = launch_for(launches, "local", key, NULL);
    FoundRank rank = {number, process, process, FALSE};
    g_array_append_val(found->ranks, rank);
    if (!found->launch->program)
        found->launch->program = process_program(process);
}

gboolean census_infer(Process *hidden)
{
    if (!hidden->parent || hidden->forked || g_hash_table_size(hidden->environment) > 0)
        return TRUE;
    for (const Launcher *const *each = launchers_all(); *each; each++)
        if ((*each)->infer && (*each)->part(hidden->parent) != PART_NONE &&
            (*each)->part(hidden) == PART_NONE)
            return (*each)->infer(hidden);
    return TRUE;
}
