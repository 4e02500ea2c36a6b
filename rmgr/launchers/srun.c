/* Slurm's srun, with any --mpi. The batch shell has a task number but no step of its own, and the shell of an
 * interactive allocation has a step number beyond the real ones. */
#include "rmgr/launchers/launcher.h"

static gboolean claim_task(const Process *process, Claim *claim)
{
    const char *job = process_first_variable(process, "SLURM_JOB_ID SLURM_JOBID");
    guint step;
    if (!job || !process_number(process, "SLURM_STEP_ID SLURM_STEPID", &step) ||
        !process_number(process, "SLURM_PROCID", &claim->number))
        return FALSE;
    claim->key = g_strdup_printf("%s.%u", job, step);
    process_number(process, "SLURM_STEP_NUM_TASKS SLURM_NTASKS", &claim->size);

    /* slurmstepd belongs to root, so that hidepid hides it. */
    const Process *parent = process->parent;
    guint task = 0;
    process_number(process, "SLURM_TASK_PID", &task);
    claim->certain = task == (guint)process->pid && (!parent || parent->foreign);
    claim->orphan = parent && (parent->gone || parent->pid == 1);
    return TRUE;
}

static gboolean file_holds(const Process *reader, gint32 pid, const char *name, const char *words)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    const char *text = reader->node->read_file ? reader->node->read_file(reader, path, NULL) : NULL;
    return text && strstr(text, words);
}

/* The script may have become another program, and hidepid may hide slurmstepd and its title. */
static gboolean heads_a_job(const Process *task)
{
    for (char **argument = task->arguments; *argument; argument++)
        if (g_str_has_suffix(*argument, "/slurm_script"))
            return TRUE;
    return process_runs(task, "salloc") ||
           (task->parent ? file_holds(task, task->parent->pid, "cmdline", ".batch]")
                         : file_holds(task, task->pid, "cgroup", "/step_batch"));
}

static const Process *batch_shell(const Process *process)
{
    guint pid = 0;
    if (!process_number(process, "SLURM_TASK_PID", &pid) ||
        (process->parent && g_strcmp0(process_variable(process->parent, "SLURM_TASK_PID"),
                                      process_variable(process, "SLURM_TASK_PID")) == 0))
        return NULL;
    const Process *task = pid == (guint)process->pid ? process
                          : process->node->find      ? process->node->find(process, (gint32)pid)
                                                     : NULL;
    /* A launcher may have carried the variable here from another node. */
    const gboolean same_job =
        task && (process_runs(task, "salloc") || g_strcmp0(process_variable(task, "SLURM_JOB_ID"),
                                                           process_variable(process, "SLURM_JOB_ID")) == 0);
    return same_job && heads_a_job(task) ? task : NULL;
}

static LauncherPart part(const Process *process)
{
    return process_runs(process, "srun slurmstepd") ? PART_DAEMON : PART_NONE;
}

/* Once it has a step, srun forks a helper that cleans up after it. Given `--immediate` it gives up by itself,
 * and outside a job it waits in the queue. */
static gboolean is_queued(const Process *srun)
{
    gboolean queued = process_runs(srun, "srun") && !srun->gone && !srun->zombie && !srun->forked &&
                      srun->children->len == 0 && process_variable(srun, "SLURM_JOB_ID");
    for (char **argument = srun->arguments; queued && *argument; argument++)
        queued = !word_listed(*argument, "-I* --immediate*");
    return queued;
}

/* The columns are PID JOBID STEPID LOCALID GLOBALID. */
static GStrv listed_task(const Process *process)
{
    const char *listing = process->node->run(process, (const char *[]){"scontrol", "listpids", NULL});
    g_autofree char *start = g_strdup_printf("\n%d ", process->pid);
    const char *row = listing ? strstr(listing, start) : NULL;
    if (!row)
        return NULL;
    g_autofree char *line = g_strndup(row + 1, strcspn(row + 1, "\n"));
    return g_regex_split_simple(" +", line, 0, 0);
}

static gboolean infer(Process *hidden)
{
    g_auto(GStrv) columns = listed_task(hidden);
    if (!columns || g_strv_length(columns) < 5)
        return FALSE;
    process_set_variable(hidden, "SLURM_JOB_ID", columns[1]);
    process_set_variable(hidden, "SLURM_STEP_ID", columns[2]);
    /* A sibling also knows the step's size, and the leader of a heterogeneous job. */
    const Process *sibling = process_child_given(hidden->parent, "SLURM_STEP_NUM_TASKS");
    if (sibling)
        process_copy_environment(hidden, sibling);
    process_set_variable(hidden, "SLURM_PROCID", columns[4]);
    return TRUE;
}

const Launcher srun_launcher = {.name = "srun",
                                .claim = claim_task,
                                .part = part,
                                .is_queued = is_queued,
                                .infer = infer,
                                .batch_shell = batch_shell};
