/* Tasks of the Flux job shell. Those of a batch job are the brokers of a nested instance, and no ranks. A
 * broker runs its own services, a shell for each inner job, and the batch script, from which it keeps the
 * variables that name its job. */
#include "rmgr/launchers/launcher.h"

#include "rmgr/base/launch.h"
#include "rmgr/launchers/program.h"

#define BROKER "flux-broker*"
#define SLURM_JOB "SLURM_JOB_ID SLURM_JOBID"

enum {
    DEPTH_LIMIT = 64,
};

/* "/OUTER/INNER"; NULL outside any Flux job. Scripts and older versions have only the brokers to tell it. */
static char *job_path(const Process *process)
{
    const char *given = process_variable(process, "FLUX_JOB_ID_PATH");
    if (given)
        return g_strdup(given);
    const Process *broker = process_ancestor(process, BROKER);
    g_autofree char *above = broker ? job_path(broker) : NULL;
    const char *own = process_variable(process, "FLUX_JOB_ID");
    return own ? g_strconcat(above ? above : "", "/", own, NULL) : g_steal_pointer(&above);
}

static const Process *broker_in_slurm(const Process *process)
{
    do
        process = process_ancestor(process, BROKER);
    while (process && !process_first_variable(process, SLURM_JOB));
    return process;
}

static char *recover(const Process *process, const char *name)
{
    if (g_str_equal(name, "FLUX_JOB_ID_PATH"))
        return job_path(process);
    const Process *broker = word_listed(name, SLURM_JOB) ? broker_in_slurm(process) : NULL;
    return broker ? g_strdup(process_variable(broker, name)) : NULL;
}

/* Ids count from the start of their instance, so two that Slurm started may well give the same. */
static char *key_of(const Process *process, const char *ending)
{
    g_autofree char *path = job_path(process);
    const Process *broker = broker_in_slurm(process);
    const char *step = broker ? process_variable(broker, "SLURM_STEP_ID") : NULL;
    return g_strconcat(broker ? process_first_variable(broker, SLURM_JOB) : "", broker ? "." : "",
                       step ? step : "", path ? path : "", ending, NULL);
}

static gboolean claim_task(const Process *process, Claim *claim)
{
    if (!process_first_variable(process, "FLUX_JOB_ID_PATH FLUX_JOB_ID") ||
        !process_number(process, "FLUX_TASK_RANK", &claim->number))
        return FALSE;
    claim->key = key_of(process, "");
    process_number(process, "FLUX_JOB_SIZE", &claim->size);
    claim->certain = process->parent && process_runs(process->parent, "flux-shell");
    return TRUE;
}

static gboolean is_child_of_broker(const Process *process)
{
    return process->parent && process_runs(process->parent, BROKER);
}

/* A service, such as the instance's scheduler, has the variables of the task that its broker is. */
static LauncherPart part(const Process *process)
{
    const gboolean service = is_child_of_broker(process) && process_variable(process, "FLUX_TASK_RANK");
    return service || process_runs(process, BROKER " flux-shell") ? PART_DAEMON : PART_NONE;
}

/* `flux run` and `flux queue drain` wait for inner jobs, which may all be on other nodes. */
static gboolean runs_a_client(const Process *process, guint depth)
{
    if (process->gone || program_is_ranktop(process))
        return FALSE;
    gboolean found =
        process_runs(process, "flux flux-job") || (process->arguments[0] && process->arguments[1] &&
                                                   strstr(process->arguments[1], "/flux/cmd/") != NULL);
    for (guint i = 0; !found && i < process->children->len && depth < DEPTH_LIMIT; i++)
        found = runs_a_client(process->children->pdata[i], depth + 1);
    return found;
}

static char *script_key(const Process *process)
{
    if (!is_child_of_broker(process) || !process_first_variable(process->parent, "FLUX_JOB_ID " SLURM_JOB) ||
        process->hidden || process_first_variable(process, "FLUX_JOB_ID " SLURM_JOB))
        return NULL;
    const gboolean interactive = program_is_shell(process) && process->arguments[0] && !process->arguments[1];
    return interactive || runs_a_client(process, 0) ? NULL : key_of(process, "/" LAUNCH_BATCH);
}

const Launcher flux_launcher = {
    .name = "flux", .claim = claim_task, .part = part, .recover = recover, .script_key = script_key};
