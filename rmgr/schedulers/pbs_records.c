/* What the attributes of PBS's jobs and nodes mean. OpenPBS and Torque name many of them differently. */
#include "rmgr/base/rankset.h"
#include "rmgr/schedulers/pbs.h"

#include <signal.h>

enum {
    SIGNAL_BASE = 256, /* an exit status above this tells of a signal */
};

static const StateWord job_states[] = {
    {"Q", JOB_PENDING},   {"W", JOB_PENDING},    {"T", JOB_PENDING},    {"H", JOB_HELD},
    {"R", JOB_RUNNING},   {"B", JOB_RUNNING},    {"S", JOB_SUSPENDED},  {"U", JOB_SUSPENDED},
    {"E", JOB_FINALIZED}, {"F", JOB_TERMINATED}, {"C", JOB_TERMINATED}, {"X", JOB_TERMINATED},
    {NULL, JOB_UNKNOWN},
};

static const char *either(const PbsRecord *record, const char *name, const char *other_name)
{
    const char *value = pbs_value(record, name);
    return value ? value : pbs_value(record, other_name);
}

/* A negative status, with which PBS tells why it ended a job. */
typedef struct {
    const char *text;
    EndKind kind;
    int openpbs, torque; /* 0 where it has none */
} OwnStatus;

static const OwnStatus *own_status(gint64 status, gboolean torque)
{
    static const OwnStatus all[] = {{"over its memory limit", END_OUT_OF_MEMORY, -27, -10},
                                    {"over its virtual memory limit", END_OUT_OF_MEMORY, -26, 0},
                                    {"over its CPU time limit", END_OUT_OF_TIME, -28, -12},
                                    {"over its wall time limit", END_OUT_OF_TIME, -29, -11},
                                    {"its first node lost contact with another", END_NODE_FAILED, -14, 0},
                                    {"the server lost contact with its first node", END_NODE_FAILED, -20, 0}};
    for (gsize i = 0; status < 0 && i < G_N_ELEMENTS(all); i++)
        if (status == (torque ? all[i].torque : all[i].openpbs))
            return &all[i];
    return NULL;
}

static JobEnd read_end(const char *status, gboolean torque)
{
    const gint64 number = g_ascii_strtoll(status, NULL, 10);
    const OwnStatus *own = own_status(number, torque);
    if (number > SIGNAL_BASE && number < SIGNAL_BASE + NSIG)
        return (JobEnd){END_FAILED, .signal = (guint)number - SIGNAL_BASE};
    return (JobEnd){own ? own->kind : number ? END_FAILED : END_COMPLETED, field_count(status)};
}

char *pbs_ending(const char *status, gboolean torque)
{
    const gint64 number = g_ascii_strtoll(status, NULL, 10);
    if (number > SIGNAL_BASE && number < SIGNAL_BASE + NSIG)
        return ending_text(0, (int)number - SIGNAL_BASE);
    if (number >= 0)
        return ending_text((int)field_count(status), 0);
    const OwnStatus *own = own_status(number, torque);
    if (own)
        return g_strdup(own->text);
    return g_strdup_printf("ended by PBS with status %" G_GINT64_FORMAT, number);
}

GPtrArray *pbs_hosts(const char *chunks)
{
    GPtrArray *hosts = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) parts = split_words(chunks ? chunks : "", "+() ");
    for (GStrv part = parts; *part; part++)
        g_ptr_array_add(hosts, g_strndup(*part, strcspn(*part, "/:[")));
    return hosts;
}

/* Sums a request such as "2:ncpus=4:mpiprocs=4+1:mpiprocs=2". A chunk without `key` counts `otherwise`. */
static guint sum_chunks(const char *request, const char *key, guint otherwise)
{
    guint64 total = 0;
    g_auto(GStrv) chunks = split_words(request ? request : "", "+");
    for (GStrv chunk = chunks; *chunk && total < G_MAXINT; chunk++) {
        const char *each = strstr(*chunk, key);
        total += (guint64)MAX(field_count(*chunk), 1) * (each ? field_count(each + strlen(key)) : otherwise);
    }
    return (guint)MIN(total, G_MAXINT);
}

static guint read_size(const PbsRecord *record)
{
    const guint ranks = sum_chunks(pbs_value(record, "Resource_List.select"), "mpiprocs=", 0);
    const guint cpus = field_count(either(record, "Resource_List.ncpus", "procs"));
    if (ranks || cpus)
        return ranks ? ranks : cpus;
    /* On Torque, whichever of these the user left out may hold the queue's default. */
    const guint slots = sum_chunks(either(record, "Resource_List.nodes", "nodes"), "ppn=", 1);
    return MAX(slots, field_count(pbs_value(record, "ncpus")));
}

/* Seconds since the epoch, or "Fri Dec 25 17:39:12 2026". */
static gint64 read_time(const char *value)
{
    const char *space = value ? strchr(value, ' ') : NULL;
    return space && !g_ascii_isdigit(*value) ? field_local_time(space + 1) : field_time(value);
}

static void read_ending(JobInfo *job, const PbsRecord *record)
{
    const char *status = either(record, "Exit_status", "exit_status");
    job->ended_at = read_time(either(record, "obittime", "comp_time"));
    if (!job->ended_at)
        job->ended_at = read_time(pbs_value(record, "mtime"));
    if (status)
        job->reason = pbs_ending(status, pbs_value(record, "exit_status") != NULL);
    else if (!g_str_equal(job->native_state, "X")) /* without history, a finished subjob keeps no status */
        job->reason = g_strdup("deleted before it ran");
    job->end = status ? read_end(status, pbs_value(record, "exit_status") != NULL)
                      : (JobEnd){job->reason ? END_CANCELLED : END_UNKNOWN};
    job->state = job->reason ? JOB_ABORTED : JOB_TERMINATED;
}

static char *read_wait(const JobInfo *job, const PbsRecord *record)
{
    const char *comment = pbs_value(record, "comment");
    const char *depend = pbs_value(record, "depend");
    const char *holds = pbs_value(record, "Hold_Types");
    if (job->state == JOB_HELD && g_strcmp0(holds, "u") == 0)
        return g_strdup("held by its owner");
    /* A job that was put back in the queue keeps the comment of its last run, and a subjob has its array's.
     */
    if (comment && !g_str_has_prefix(comment, "Job run at") && !g_str_has_prefix(comment, "Job started on") &&
        !g_str_has_prefix(comment, "Job Array Began"))
        return g_strdup(comment);
    if (depend && job->state == JOB_HELD)
        return g_strconcat("depends on ", depend, NULL);
    return g_str_equal(job->native_state, "W") ? g_strdup("waits for its start time") : NULL;
}

/* "HH:MM:SS" */
static gint64 read_span(const char *value)
{
    g_auto(GStrv) parts = g_strsplit(value ? value : "", ":", 3);
    gint64 seconds = 0;
    for (GStrv part = parts; *part; part++)
        seconds = 60 * seconds + field_count(*part);
    return seconds;
}

static void read_allocation(JobInfo *job, const PbsRecord *record)
{
    const gint64 limit = read_span(pbs_value(record, "Resource_List.walltime"));
    job->cpus = field_count(pbs_value(record, "Resource_List.ncpus"));
    job->memory_kb = field_kilobytes(pbs_value(record, "Resource_List.mem"));
    job->ends_by = job->state == JOB_RUNNING && job->started_at && limit ? job->started_at + limit : 0;
}

static void read_run(JobInfo *job, const PbsRecord *record)
{
    g_autoptr(GPtrArray) hosts = pbs_hosts(pbs_value(record, "exec_host"));
    const char *output = pbs_value(record, "Output_Path"); /* "host:/path" */
    job_info_set_hosts(job, hosts);
    job->started_at = read_time(either(record, "stime", "start_time"));
    read_allocation(job, record);
    job->output_path = output ? field_text(strchr(output, '/')) : NULL;
    const char *errors = pbs_value(record, "Error_Path");
    if (errors && g_strcmp0(pbs_value(record, "Join_Path"), "oe") != 0)
        job->error_path = field_text(strchr(errors, '/'));
    /* Unless it is written directly (-k od), the output gets there only at the end. Where it is till then
     * depends on the node's settings, but the shell that leads the job's session has it open. */
    const char *kept = pbs_value(record, "Keep_Files");
    const guint shell = field_count(pbs_value(record, "session_id"));
    if (shell && job_state_has_processes(job->state) && !(kept && strchr(kept, 'o') && strchr(kept, 'd')))
        job->spool_path = g_strdup_printf("/proc/%u/fd/1", shell);
}

/* An id is "37.head.example", "3[].head" for an array, or "3[2].head" for its subjob. */
static void read_id(JobInfo *job)
{
    const gsize number_length = strcspn(job->id, ".");
    const char *server = job->id + number_length;
    g_autofree char *number = g_strndup(job->id, number_length);
    g_autofree char *brief = g_strndup(job->id, number_length + (*server ? 1 + strcspn(server + 1, ".") : 0));
    job_info_alias(job, number);
    job_info_alias(job, brief);
    const char *bracket = strchr(number, '[');
    if (bracket && bracket[1] != ']')
        job->array = g_strdup_printf("%.*s[]%s", (int)(bracket - number), number, server);
}

void pbs_add_job(const PbsRecord *record, Listing *listing)
{
    const char *owner = pbs_value(record, "Job_Owner");
    const char *state = pbs_value(record, "job_state");
    if (!owner || !state)
        return;
    JobInfo job = {.id = g_strdup(record->id),
                   .name = g_strdup(pbs_value(record, "Job_Name")),
                   .user = g_strndup(owner, strcspn(owner, "@")),
                   .queue = g_strdup(pbs_value(record, "queue")),
                   .native_state = g_strdup(state),
                   .state = state_of_word(job_states, state),
                   .size = read_size(record)};
    read_id(&job);
    const char *holds = pbs_value(record, "Hold_Types");
    if (job.array && job.state == JOB_PENDING && holds && !g_str_equal(holds, "n"))
        job.state = JOB_HELD; /* only its array says H */
    if (job.state == JOB_PENDING || job.state == JOB_HELD)
        job.reason = read_wait(&job, record);
    else
        read_run(&job, record);
    if (job.state == JOB_PENDING)
        job.expected_start = MAX(read_time(either(record, "estimated.start_time", "Execution_Time")), 0);
    if (job.state == JOB_TERMINATED)
        read_ending(&job, record);
    if (!listing->host)
        listing->host = field_text(pbs_value(record, "server"));
    /* An array's own record comes just before its subjobs, which stand for it. */
    GArray *jobs = listing->jobs;
    if (job.array && jobs->len && g_str_equal(g_array_index(jobs, JobInfo, jobs->len - 1).id, job.array))
        g_array_set_size(jobs, jobs->len - 1);
    g_array_append_val(jobs, job);
}

/* Counts the slots in Torque's "0-1,4/7.head,2/8.head". */
static guint count_busy_slots(const char *jobs)
{
    guint64 count = 0;
    g_auto(GStrv) entries = split_words(jobs ? jobs : "", ", ");
    for (GStrv entry = entries; *entry; entry++) {
        (*entry)[strcspn(*entry, "/")] = '\0';
        g_autoptr(RankSet) slots = rankset_parse(*entry, NULL);
        count += slots ? rankset_count(slots) : 1;
    }
    return (guint)MIN(count, G_MAXINT);
}

/* Torque lists a node's properties; OpenPBS makes them resources, next to those that every node has. */
static char *read_properties(const PbsRecord *record)
{
    static const char prefix[] = "resources_available.";
    g_autoptr(GString) list = g_string_new(pbs_value(record, "properties"));
    for (guint i = 0; i < record->attributes->len; i++) {
        const PbsAttribute *attribute = &g_array_index(record->attributes, PbsAttribute, i);
        const char *name = g_str_has_prefix(attribute->name, prefix) ? attribute->name + strlen(prefix) : "";
        if (g_strv_contains(WORDS("", "arch", "host", "mem", "vmem", "ncpus", "vnode"), name) ||
            g_str_equal(attribute->value, "False"))
            continue;
        g_string_append_printf(list, "%s%s", list->len ? "," : "", name);
        if (!g_str_equal(attribute->value, "True"))
            g_string_append_printf(list, "=%s", attribute->value);
    }
    return field_text(list->str);
}

static NodeState read_node_state(const char *state)
{
    if (strstr(state, "down") || strstr(state, "unresolvable") || strstr(state, "sleep"))
        return NODE_DOWN;
    if (strstr(state, "provisioning"))
        return NODE_REBOOT;
    return strstr(state, "unknown") || strstr(state, "stale") || strstr(state, "Stale") ? NODE_UNKNOWN
                                                                                        : NODE_UP;
}

void pbs_add_node(const PbsRecord *record, Listing *listing)
{
    const char *state = pbs_value(record, "state");
    if (!state)
        return;
    const char *assigned = pbs_value(record, "resources_assigned.ncpus");
    const NodeInfo node = {.name = g_strdup(record->id),
                           .state = read_node_state(state),
                           .native_state = g_strdup(state),
                           .reason = field_text(either(record, "comment", "note")),
                           .properties = read_properties(record),
                           .slots = field_count(either(record, "resources_available.ncpus", "np")),
                           .slots_in_use = assigned ? field_count(assigned)
                                                    : count_busy_slots(pbs_value(record, "jobs"))};
    g_array_append_val(listing->nodes, node);
}
