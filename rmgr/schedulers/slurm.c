/* Slurm. */
#include "rmgr/schedulers/slurm.h"

#include "rmgr/base/error.h"
#include "rmgr/base/hostlist.h"
#include "rmgr/base/rankset.h"

enum {
    SRUN_LINE_SIZE = 1024,
};

static gboolean present(Io *io)
{
    return io->has_program(io, "squeue");
}

/* A job submitted from an array's task inherits that task's SLURM_ARRAY_*, so only the number counts. */
static char *job_of(GHashTable *variables)
{
    const char *number = g_hash_table_lookup(variables, "SLURM_JOB_ID");
    return field_text(number ? number : g_hash_table_lookup(variables, "SLURM_JOBID"));
}

static char *step_of(GHashTable *variables)
{
    /* The batch, extern and interactive steps have no number, or one near the top of 32 bits. */
    const char *step = g_hash_table_lookup(variables, "SLURM_STEP_ID");
    if (!step)
        step = g_hash_table_lookup(variables, "SLURM_STEPID");
    return step && g_ascii_string_to_unsigned(step, 10, 0, G_MAXINT, NULL, NULL) ? g_strdup(step) : NULL;
}

/* Gives each node its count from "2(x3),1". FALSE unless that covers the nodes exactly. */
static gboolean spread_slots(GArray *nodes, const char *counts)
{
    guint next = 0;
    for (const char *at = counts; *at; at += *at == ',') {
        char *end = NULL;
        const guint64 slots = g_ascii_strtoull(at, &end, 10);
        const gboolean repeated = end != at && end[0] == '(' && end[1] == 'x';
        guint64 repeats = repeated ? g_ascii_strtoull(end + 2, &end, 10) : 1;
        if (end == at || slots > G_MAXINT || repeats > nodes->len - next || (repeated && *end != ')'))
            return FALSE;
        while (repeats--)
            g_array_index(nodes, NodeInfo, next++).slots = (guint)slots;
        at = end + repeated;
    }
    return next == nodes->len;
}

static const char *first_variable(Io *io, const char *const *names)
{
    const char *value = NULL;
    for (; *names && !value; names++)
        value = io->variable(io, *names);
    return value;
}

static GArray *allocation(Io *io, GError **error)
{
    const char *list = first_variable(io, WORDS("SLURM_NODELIST", "SLURM_JOB_NODELIST"));
    const char *counts = first_variable(io, WORDS("SLURM_TASKS_PER_NODE", "SLURM_JOB_CPUS_PER_NODE"));
    g_autoptr(GPtrArray) hosts = list && *list ? hostlist_expand(list, error) : NULL;
    if (!hosts)
        return NULL;
    g_autoptr(GArray) nodes = node_infos_new();
    for (guint i = 0; i < hosts->len; i++) {
        const NodeInfo node = {.name = g_strdup(hosts->pdata[i]), .state = NODE_UP, .slots = 1};
        g_array_append_val(nodes, node);
    }
    /* Inside a step on some of the job's nodes, SLURM_TASKS_PER_NODE tells only of those. */
    const char *cpus = io->variable(io, "SLURM_STEP_ID") ? io->variable(io, "SLURM_JOB_CPUS_PER_NODE") : NULL;
    if (!counts || spread_slots(nodes, counts) || (cpus && spread_slots(nodes, cpus)))
        return g_steal_pointer(&nodes);
    fail(error, RANKTOP_ERROR_FAILED,
         "SLURM_TASKS_PER_NODE (%.60s) does not fit the %u nodes of SLURM_NODELIST", counts, nodes->len);
    return NULL;
}

/* squeue writes waiting tasks as "4_[2-20:3%2]", but no command takes the stride or the limit back. */
static char *target_of(const char *job)
{
    const char *bracket = strchr(job, '[');
    if (!bracket)
        return g_strdup(job);
    g_autoptr(GArray) indices = slurm_array_indices(bracket + 1);
    g_autoptr(RankSet) set = rankset_new();
    for (guint i = 0; i < indices->len; i++)
        rankset_add(set, g_array_index(indices, guint, i));
    g_autofree char *ranges = rankset_format(set);
    return g_strdup_printf("%.*s[%s]", (int)(bracket - job), job, ranges);
}

static gboolean stands_for(const JobInfo *record, const char *id)
{
    const char *bracket = strchr(record->id, '[');
    const gsize stem = bracket ? (gsize)(bracket - record->id) : 0;
    guint64 index = 0;
    if (!bracket || strncmp(id, record->id, stem) != 0 ||
        !g_ascii_string_to_unsigned(id + stem, 10, 0, G_MAXUINT, &index, NULL))
        return FALSE;
    g_autoptr(GArray) indices = slurm_array_indices(bracket + 1);
    for (guint i = 0; i < indices->len; i++)
        if (g_array_index(indices, guint, i) == index)
            return TRUE;
    return FALSE;
}

static gboolean act(Io *io, const char *job, JobAction action, GError **error)
{
    if (!check_job_id(job, "^[0-9][][0-9_+,:%-]*$", error))
        return FALSE;
    g_autofree char *target = target_of(job);
    g_autofree char *cluster = slurm_cluster_variable(io);
    /* scancel tells of a job that has gone only when verbose, and exits 0 even then. */
    const CommandRequest request = {.argv = action == ACTION_CANCEL
                                                ? WORDS("scancel", "--verbose", target)
                                                : WORDS("scontrol", job_action_name(action), target),
                                    .unset = WORDS(SLURM_COMMAND_DEFAULTS),
                                    .set = WORDS(cluster)};
    g_autoptr(CommandResult) result = io_run(io, &request, error);
    if (!result)
        return FALSE;
    if (strstr(result->err->str, "Invalid job id") || strstr(result->err->str, "already completing"))
        return fail(error, RANKTOP_ERROR_GONE, "job %s has already ended", job);
    return !strstr(result->err->str, "job error") || command_fail(request.argv[0], result, error);
}

static gboolean may_act(Io *io, G_GNUC_UNUSED const char *user, const char *job, JobAction action,
                        GError **error)
{
    g_autofree char *only = g_strconcat("--jobs=", job, NULL);
    g_autofree char *cluster = slurm_cluster_variable(io);
    const CommandRequest request = {.argv =
                                        WORDS("squeue", "--noheader", only, "--Format=BatchFlag:/,Requeue:"),
                                    .unset = WORDS(SLURM_COMMAND_DEFAULTS),
                                    .set = WORDS(cluster)};
    g_autoptr(CommandResult) result = action == ACTION_REQUEUE ? io_run(io, &request, NULL) : NULL;
    const char *flags = result ? result->out->str : "";
    if (g_str_has_prefix(flags, "0/"))
        return fail(error, RANKTOP_ERROR_DENIED, "only a batch job can be requeued, and job %s is none", job);
    return !strstr(flags, "/0\n") ||
           fail(error, RANKTOP_ERROR_DENIED,
                "job %s may not be requeued, as it was not submitted with --requeue", job);
}

/* srun takes an array's task by its own number, and a heterogeneous job's part by its place in the first. */
static void add_job_flags(GPtrArray *argv, const JobInfo *job)
{
    const char *plus = strchr(job->id, '+');
    const char *number = job->array && job->aliases ? job->aliases[0] : job->id;
    g_ptr_array_add(argv, g_strdup_printf("--jobid=%.*s", (int)strcspn(number, "+"), number));
    if (plus)
        g_ptr_array_add(argv, g_strconcat("--het-group=", plus + 1, NULL));
    if (job->cluster)
        g_ptr_array_add(argv, g_strconcat("--clusters=", job->cluster, NULL));
}

static Fanout *fanout(const JobInfo *job, const GPtrArray *hosts)
{
    /* The step shares the job's processors, takes none of its devices and outlives any one of its tasks.
     * It loads none of the user's libraries, whose file system may have stalled. */
    static const char *const flags[] = {"--overlap",
                                        "--label",
                                        "--ntasks-per-node=1",
                                        "--cpus-per-task=1",
                                        "--cpu-bind=none",
                                        "--gres=none",
                                        "--mpi=none",
                                        "--input=all",
                                        "--wait=0",
                                        "--kill-on-bad-exit=0",
                                        "--chdir=/",
                                        "--quiet",
                                        "--export=PATH,HOME,TMPDIR,XDG_RUNTIME_DIR"};
    g_autofree char *list = hostlist_fold(hosts);
    GPtrArray *argv = g_ptr_array_new();
    g_ptr_array_add(argv, g_strdup("srun"));
    add_job_flags(argv, job);
    g_ptr_array_add(argv, g_strdup_printf("--nodes=%u", hosts->len));
    g_ptr_array_add(argv, g_strdup_printf("--ntasks=%u", hosts->len));
    g_ptr_array_add(argv, g_strconcat("--nodelist=", list, NULL));
    g_ptr_array_add(argv, g_strdup("--job-name=" SLURM_AGENT_STEP));
    for (gsize i = 0; i < G_N_ELEMENTS(flags); i++)
        g_ptr_array_add(argv, g_strdup(flags[i]));
    g_ptr_array_add(argv, NULL);

    /* Inside a job, srun would take that job's shape for the step's. */
    Fanout *plan = g_new0(Fanout, 1);
    plan->argv = (GStrv)g_ptr_array_free(argv, FALSE);
    plan->unset = g_strdupv((GStrv)WORDS("SLURM_", "SLURMD_", "SRUN_", "!SLURM_CONF", "!SLURM_CONF_SERVER",
                                         "!SLURM_JWT", "!SLURM_SACK_*"));
    plan->line_size = SRUN_LINE_SIZE;
    return plan;
}

const Scheduler slurm_scheduler = {
    .name = "slurm",
    .summary = "Slurm",
    .present = present,
    .list = slurm_list,
    .variables = WORDS("SLURM_JOB_ID", "SLURM_JOBID", "SLURM_STEP_ID", "SLURM_STEPID"),
    .job_of = job_of,
    .step_of = step_of,
    .allocation = allocation,
    .stands_for = stands_for,
    .actions = ALL_ACTIONS,
    .act = act,
    .may_act = may_act,
    .output_path = slurm_output_path,
    .submit_command = slurm_submit_command,
    .fanout = fanout,
};
