/* Reads squeue and sinfo. They print names raw, so fields are cut at a marker and never at a newline. */
#include "rmgr/base/error.h"
#include "rmgr/base/hostlist.h"
#include "rmgr/schedulers/slurm.h"

#include <limits.h>

enum {
    ARRAY_INDEX_LIMIT = 4000000,     /* the highest that Slurm allows */
    WIDEST_PADDING = 10,             /* of a number in a file name, likewise */
    NO_TIME_LIMIT = 365 * 24 * 3600, /* how Slurm forecasts the end of a job that has none */
};

#define JOB_FIELDS(X)                                                                                        \
    X(NUMBER, "JobID")                                                                                       \
    X(ID, "JobArrayID")                                                                                      \
    X(LEADER, "HetJobID")                                                                                    \
    X(USER, "UserName")                                                                                      \
    X(STATE, "State")                                                                                        \
    X(REASON, "Reason")                                                                                      \
    X(PARTITION, "Partition")                                                                                \
    X(TASKS, "NumTasks:/,tres-alloc")                                                                        \
    X(START, "StartTime")                                                                                    \
    X(END, "EndTime")                                                                                        \
    X(EXIT, "exit_code")                                                                                     \
    X(NODES, "NodeList")                                                                                     \
    X(BATCH, "BatchFlag")                                                                                    \
    X(OUTPUT, "STDOUT")                                                                                      \
    X(DIRECTORY, "WorkDir")                                                                                  \
    X(NAME, "Name")

#define AS_INDEX(index, name) FIELD_##index,
#define AS_NAME(index, name) name ":",
enum {
    JOB_FIELDS(AS_INDEX) FIELD_COUNT
};

static const StateWord node_states[] = {
    {"down", NODE_DOWN},          {"fail", NODE_DOWN},         {"inval", NODE_DOWN},
    {"future", NODE_DOWN},        {"powered_down", NODE_DOWN}, {"reboot", NODE_REBOOT},
    {"powering_up", NODE_REBOOT}, {"unknown", NODE_UNKNOWN},   {NULL, NODE_UP},
};

typedef struct {
    guint first;
    guint last;
    guint stride;
} IndexRange;

static gboolean next_index_range(const char **at, IndexRange *range)
{
    if (!g_ascii_isdigit(**at))
        return FALSE;
    char *end = NULL;
    const guint64 first = g_ascii_strtoull(*at, &end, 10);
    const guint64 last = *end == '-' ? g_ascii_strtoull(end + 1, &end, 10) : first;
    const guint64 stride = *end == ':' ? g_ascii_strtoull(end + 1, &end, 10) : 1;
    *at = end + (*end == ',');
    *range = (IndexRange){(guint)first, (guint)last, (guint)stride};
    return first <= last && last <= ARRAY_INDEX_LIMIT && stride > 0 && stride <= ARRAY_INDEX_LIMIT;
}

GArray *slurm_array_indices(const char *expression)
{
    GArray *indices = g_array_new(FALSE, FALSE, sizeof(guint));
    for (IndexRange range; indices->len <= ARRAY_INDEX_LIMIT && next_index_range(&expression, &range);)
        for (guint index = range.first; index <= range.last; index += range.stride)
            g_array_append_val(indices, index);
    return indices;
}

static guint count_array_tasks(const char *expression)
{
    guint count = 0;
    for (IndexRange range; count <= ARRAY_INDEX_LIMIT && next_index_range(&expression, &range);)
        count += (range.last - range.first) / range.stride + 1;
    return count;
}

/* What %LETTER stands for in the name of a batch job's output; NULL if Slurm leaves it as it is. */
static char *output_symbol(char letter, const JobInfo *job, const char *number)
{
    switch (letter) {
    case 'A':
        return g_strdup(job->array ? job->array : number);
    case 'a':
        return g_strdup(job->array ? job->id + strlen(job->array) + 1 : "4294967294");
    case 'b':
        return g_strdup(job->array ? job->id + strlen(job->id) - 1 : "4");
    case 'j':
    case 'J':
        return g_strdup(number);
    case 'N': {
        g_autoptr(GPtrArray) hosts = hostlist_expand(job->nodes, NULL);
        return hosts && hosts->len ? g_strdup(hosts->pdata[0]) : NULL;
    }
    case 'n':
    case 't':
        return g_strdup("0");
    case 's':
        return g_strdup("batch");
    case 'u':
        return g_strdup(job->user);
    case 'x':
        return g_strdup(job->name);
    case '%':
        return g_strdup("%");
    default:
        return NULL;
    }
}

static void append_output_name(GString *path, const char *pattern, const JobInfo *job, const char *number)
{
    const gboolean literal = strchr(pattern, '\\') != NULL;
    for (const char *at = pattern; *at && path->len < PATH_MAX; at++) {
        const char *letter = *at == '%' && !literal ? at + 1 + strspn(at + 1, "0123456789") : NULL;
        g_autofree char *value = letter ? output_symbol(*letter, job, number) : NULL;
        if (!value) {
            g_string_append_len(path, at, *at != '\\');
            continue;
        }
        const guint width = strchr("AabjJnt", *letter) ? MIN(field_count(at + 1), WIDEST_PADDING) : 0;
        for (gsize length = strlen(value); length < width; length++)
            g_string_append_c(path, '0');
        g_string_append(path, value);
        at = letter;
    }
}

char *slurm_expand_output(const JobInfo *job, const char *pattern, const char *directory, const char *number)
{
    /* Where no file was asked for, squeue gives the default name of a job that is not in an array. */
    g_autofree char *usual = g_strdup_printf("%s/slurm-%s.out", directory, number);
    if (!*pattern || g_str_equal(pattern, usual))
        pattern = job->array ? "slurm-%A_%a.out" : "slurm-%j.out";
    GString *path = g_string_new(NULL);
    if (*pattern != '/')
        g_string_append_c(g_string_append(path, directory), '/');
    append_output_name(path, pattern, job, number);
    return g_string_free(path, FALSE);
}

static void read_state(JobInfo *job, char *const *fields)
{
    const char *reason = fields[FIELD_REASON];
    slurm_read_state(job, fields[FIELD_STATE]);
    if (job->state == JOB_PENDING && (strstr(reason, "Held") || strstr(reason, "held")))
        job->state = JOB_HELD;
    /* A waiting job's start and a running job's end are only forecasts. */
    if (job->state == JOB_PENDING || job->state == JOB_HELD) {
        job->expected_start = field_time(fields[FIELD_START]);
        job->explanation = slurm_explain(reason);
    } else {
        job->started_at = field_time(fields[FIELD_START]);
    }
    if (job_state_ended(job->state)) {
        job->ended_at = field_time(fields[FIELD_END]);
        slurm_read_exit(job, fields[FIELD_EXIT]);
    }
    /* A job that is cancelled in the queue keeps its reason for waiting. */
    const gboolean outdated =
        job->end.kind == END_CANCELLED && !g_str_equal(reason, "DependencyNeverSatisfied");
    if (!job->reason && !outdated)
        job->reason = field_text(reason);
}

/* The count of tasks is followed by "/cpu=8,mem=1.50G,node=2". */
static void read_allocation(JobInfo *job, char *const *fields)
{
    if (!job_state_has_processes(job->state))
        return;
    const char *cpus = strstr(fields[FIELD_TASKS], "/cpu=");
    const char *memory = strstr(fields[FIELD_TASKS], ",mem=");
    const gint64 end = field_time(fields[FIELD_END]);
    job->cpus = cpus ? field_count(cpus + strlen("/cpu=")) : 0;
    job->memory_kb = memory ? field_kilobytes(memory + strlen(",mem=")) : 0;
    job->ends_by = job->state == JOB_RUNNING && end - job->started_at < NO_TIME_LIMIT ? end : 0;
}

static void read_kin(JobInfo *job, char *const *fields)
{
    const char *mark = job->id + strcspn(job->id, "_+");
    if (*mark == '_') {
        job->array = g_strndup(job->id, (gsize)(mark - job->id));
        job->array_tasks = mark[1] == '[' ? count_array_tasks(mark + 2) : 0;
    } else if (*mark == '+' && !g_str_equal(mark, "+0")) {
        job->leader = g_strconcat(fields[FIELD_LEADER], "+0", NULL);
    }
    job_info_alias(job, fields[FIELD_NUMBER]);
}

/* The count of restarts and the SLUID are no fields of an older squeue, which fails when asked for them. */
static gboolean only_slurm_expands(const char *pattern)
{
    return strchr(pattern, '%') && g_regex_match_simple("%[0-9]*[rS]", pattern, G_REGEX_RAW, 0);
}

static void add_job(Listing *listing, char *const *fields, gboolean with_output)
{
    JobInfo job = {.id = g_strdup(fields[FIELD_ID]),
                   .name = g_strdup(fields[FIELD_NAME]),
                   .user = g_strdup(fields[FIELD_USER]),
                   .queue = field_text(fields[FIELD_PARTITION]),
                   .nodes = field_text(fields[FIELD_NODES]),
                   .size = field_count(fields[FIELD_TASKS])};
    job.size = job.size < G_MAXINT ? job.size : 0; /* "not set", in a job that ended before it ran */
    read_state(&job, fields);
    read_allocation(&job, fields);
    read_kin(&job, fields);
    if (with_output && job.nodes && !job.leader && field_count(fields[FIELD_BATCH]))
        job.output_path =
            slurm_expand_output(&job, fields[FIELD_OUTPUT], fields[FIELD_DIRECTORY], fields[FIELD_NUMBER]);
    g_array_append_val(listing->jobs, job);
}

static void read_job(Listing *listing, char *const *fields)
{
    add_job(listing, fields, !only_slurm_expands(fields[FIELD_OUTPUT]));
}

static void read_job_with_output(Listing *listing, char *const *fields)
{
    add_job(listing, fields, TRUE);
}

static void read_step(Listing *listing, char *const *fields)
{
    const char *dot = strchr(fields[0], '.');
    if (!dot || g_str_equal(fields[3], SLURM_AGENT_STEP))
        return;
    const StepInfo step = {.job = g_strndup(fields[0], (gsize)(dot - fields[0])),
                           .id = g_strdup(dot + 1),
                           .size = field_count(fields[1]),
                           .nodes = field_text(fields[2]),
                           .name = g_strdup(fields[3])};
    g_array_append_val(listing->steps, step);
}

/* A state's word may be followed by flags: '*' not responding, '~' powered off, '#' and '^' starting. */
static NodeState read_node_state(const char *field)
{
    g_autofree char *word = g_strndup(field, strspn(field, "abcdefghijklmnopqrstuvwxyz_"));
    const char *flags = field + strlen(word);
    const NodeState state = state_of_word(node_states, word);
    if (strpbrk(flags, "#^"))
        return NODE_REBOOT;
    if (state == NODE_DOWN || strchr(flags, '~'))
        return NODE_DOWN;
    return strchr(flags, '*') ? NODE_UNREACHABLE : state;
}

static void read_node(Listing *listing, char *const *fields)
{
    /* A node has a row for each of its partitions. */
    GArray *nodes = listing->nodes;
    if (nodes->len && g_str_equal(g_array_index(nodes, NodeInfo, nodes->len - 1).name, fields[0]))
        return;
    const char *total = strrchr(fields[2], '/'); /* allocated/idle/other/total */
    const NodeInfo node = {.name = g_strdup(fields[0]),
                           .state = read_node_state(fields[1]),
                           .native_state = g_strdup(fields[1]),
                           .slots_in_use = field_count(fields[2]),
                           .slots = total ? field_count(total + 1) : 0,
                           .properties = field_text(fields[3]),
                           .reason = field_text(fields[4])};
    g_array_append_val(nodes, node);
}

/* One command that prints a table. */
typedef struct {
    const char *const *command; /* ends with the flag that takes the format */
    const char *const *fields;
    const char *joint; /* between two fields of the format */
    gboolean by_user;
    void (*read_row)(Listing *listing, char *const *fields);
} Table;

static const Table job_table = {WORDS("squeue", "--all", "--noheader", "--states=all", "--Format"),
                                (const char *const[]){JOB_FIELDS(AS_NAME) NULL}, ",", TRUE, read_job};
static const Table step_table = {WORDS("squeue", "--all", "--noheader", "--steps", "--format"),
                                 WORDS("%i", "%A", "%N", "%j"), "", TRUE, read_step};
static const Table node_table = {WORDS("sinfo", "--all", "--noheader", "--Node", "--sort=N", "--format"),
                                 WORDS("%N", "%T", "%C", "%f", "%E"), "", FALSE, read_node};

/* A table being fetched. */
typedef struct {
    const Table *table;
    Marker marker;
    GStrv argv;
    GStrv variables;
    CommandRequest request;
    Call *call;
} Fetch;

static GStrv table_command(const Table *table, const Marker *marker, const char *user)
{
    g_autoptr(GString) format = g_string_new(NULL);
    for (const char *const *field = table->fields; *field; field++)
        g_string_append_printf(format, "%s%s%s", *field, marker->text, field[1] ? table->joint : "");
    g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
    for (const char *const *word = table->command; *word; word++)
        g_strv_builder_add(argv, *word);
    g_strv_builder_add(argv, format->str);
    if (table->by_user && user) {
        g_strv_builder_add(argv, "--user");
        g_strv_builder_add(argv, user);
    }
    return g_strv_builder_end(argv);
}

/* Each cluster numbers its jobs on its own, so with several a job's id would also cancel another's. */
char *slurm_cluster_variable(Io *io)
{
    const char *value = io->variable(io, "SLURM_CLUSTERS");
    g_auto(GStrv) names = split_words(value ? value : "", ", ");
    return *names && g_ascii_strcasecmp(*names, "all") != 0 ? g_strconcat("SLURM_CLUSTERS=", *names, NULL)
                                                            : NULL;
}

static void fetch_start(Fetch *fetch, Io *io, const Table *table, const char *user)
{
    static const char *const unset[] = {SLURM_COMMAND_DEFAULTS, NULL};
    g_autofree char *cluster = slurm_cluster_variable(io);
    fetch->table = table;
    fetch->marker = marker_draw();
    fetch->argv = table_command(table, &fetch->marker, user);
    /* Times in seconds since the epoch, and arrays' indices uncut. */
    fetch->variables = g_strdupv((GStrv)WORDS("SLURM_TIME_FORMAT=%s", "SLURM_BITSTR_LEN=0", cluster));
    fetch->request = (CommandRequest){.argv = (const char *const *)fetch->argv,
                                      .unset = unset,
                                      .set = (const char *const *)fetch->variables};
    fetch->call = io_start(io, &fetch->request);
}

static void fetch_clear(Fetch *fetch)
{
    call_free(fetch->call);
    g_strfreev(fetch->argv);
    g_strfreev(fetch->variables);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Fetch, fetch_clear)

/* Does nothing for a fetch that was not started. */
static gboolean fetch_finish(Fetch *fetch, Listing *listing, GError **error)
{
    if (!fetch->call)
        return TRUE;
    g_autoptr(CommandResult) result = call_finish(g_steal_pointer(&fetch->call), error);
    if (!result)
        return FALSE;
    if (strstr(result->err->str, "Invalid user"))
        return command_fail(fetch->argv[0], result, error); /* squeue exits 0 all the same */
    if (g_str_has_prefix(result->out->str, "CLUSTER: "))    /* even with --noheader */
        g_string_erase(result->out, 0, (gssize)strcspn(result->out->str, "\n"));
    const guint count = g_strv_length((GStrv)fetch->table->fields);
    Rows rows = rows_open(result->out, &fetch->marker);
    for (char *fields[FIELD_COUNT]; rows_next(&rows, fields, count);)
        fetch->table->read_row(listing, fields);
    return rows_close(&rows, fetch->argv[0], error);
}

static gboolean read_name(Listing *listing, const char *configuration)
{
    listing->name = config_value(configuration, "ClusterName");
    if (listing->name)
        listing->host = config_value(configuration, "(?:SlurmctldHost|ControlMachine)");
    return listing->name != NULL;
}

/* Most sites keep the configuration in a file, which saves a question to the controller. */
static gboolean read_name_from_file(Io *io, Listing *listing)
{
    const char *chosen = io->variable(io, "SLURM_CONF");
    g_autofree char *text = io_read_text(io, chosen ? chosen : "/etc/slurm/slurm.conf", NULL);
    return read_name(listing, text);
}

static void name_cluster(Listing *listing, const char *name)
{
    g_free(listing->name);
    listing->name = g_strdup(name);
    for (guint i = 0; i < listing->jobs->len; i++)
        g_array_index(listing->jobs, JobInfo, i).cluster = g_strdup(name);
}

Listing *slurm_list(Io *io, const Query *query, GError **error)
{
    g_autoptr(Listing) listing = listing_new();
    g_auto(Fetch) jobs = {0};
    g_auto(Fetch) steps = {0};
    g_auto(Fetch) nodes = {0};
    fetch_start(&jobs, io, &job_table, query->user);
    if (query->steps)
        fetch_start(&steps, io, &step_table, query->user);
    if (query->nodes)
        fetch_start(&nodes, io, &node_table, NULL);
    g_autofree char *cluster = slurm_cluster_variable(io);
    const CommandRequest show = {.argv = WORDS("scontrol", "show", "config"),
                                 .unset = WORDS(SLURM_COMMAND_DEFAULTS),
                                 .set = WORDS(cluster)};
    g_autoptr(Call) config =
        query->name && (cluster || !read_name_from_file(io, listing)) ? io_start(io, &show) : NULL;
    if (!fetch_finish(&jobs, listing, error) || !fetch_finish(&steps, listing, error))
        return NULL;
    g_autoptr(GError) refusal = NULL; /* PrivateData may keep the nodes from users */
    if (!fetch_finish(&nodes, listing, &refusal))
        listing->note = g_strconcat("nodes are not listed: ", refusal->message, NULL);
    g_autoptr(CommandResult) shown = config ? call_finish(g_steal_pointer(&config), NULL) : NULL;
    if (shown)
        read_name(listing, shown->out->str);
    slurm_add_history(io, query, listing);
    if (cluster)
        name_cluster(listing, strchr(cluster, '=') + 1);
    return g_steal_pointer(&listing);
}

/* A Slurm that refuses --expand-patterns has neither %r nor %S, and leaves them in the name. */
char *slurm_output_path(Io *io, const char *job, JobStream stream, GError **error)
{
    g_autofree char *only = g_strconcat("--jobs=", job, NULL);
    const char *const *const commands[] = {
        WORDS("squeue", "--expand-patterns", only, "--noheader", "--states=all", "--Format"),
        WORDS("squeue", only, "--noheader", "--states=all", "--Format")};
    const char *fields[] = {JOB_FIELDS(AS_NAME) NULL};
    fields[FIELD_OUTPUT] = stream == STREAM_ERROR ? "STDERR:" : fields[FIELD_OUTPUT];
    for (gsize i = 0; i < G_N_ELEMENTS(commands); i++) {
        const Table table = {commands[i], fields, job_table.joint, FALSE, read_job_with_output};
        g_autoptr(Listing) listing = listing_new();
        g_auto(Fetch) fetch = {0};
        g_autoptr(GError) cause = NULL;
        fetch_start(&fetch, io, &table, NULL);
        if (fetch_finish(&fetch, listing, &cause) && listing->jobs->len)
            return g_strdup(g_array_index(listing->jobs, JobInfo, 0).output_path);
        if (g_error_matches(cause, RANKTOP_ERROR, RANKTOP_ERROR_TIMEOUT)) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return NULL;
        }
    }
    return slurm_history_output_path(io, job, stream);
}
