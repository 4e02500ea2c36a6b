/* Reads `flux jobs`. */
#include "rmgr/base/error.h"
#include "rmgr/schedulers/flux.h"
#include "rmgr/schedulers/json_fields.h"

enum {
    SHELL_SIGNAL_BASE = 128,
    HIGHEST_SIGNAL = 64,
    INSTANCES_ASKED = 16, /* at once, each on its own, when they do not answer together */
};

/* Of the query's timeout. Two rounds of asking instances, and the plain listing between, must fit in it. */
static const double INSTANCE_SHARE = 0.3;

static const StateWord job_states[] = {
    {"NEW", JOB_PENDING},          {"DEPEND", JOB_PENDING}, {"PRIORITY", JOB_PENDING},
    {"SCHED", JOB_PENDING},        {"RUN", JOB_RUNNING},    {"CLEANUP", JOB_FINALIZED},
    {"COMPLETED", JOB_TERMINATED}, {"FAILED", JOB_ABORTED}, {"CANCELED", JOB_ABORTED},
    {"TIMEOUT", JOB_ABORTED},      {NULL, JOB_UNKNOWN},
};

static char *read_reason(const JobInfo *job, const cJSON *record)
{
    const cJSON *exception = cJSON_GetObjectItemCaseSensitive(record, "exception");
    const cJSON *dependencies = cJSON_GetObjectItemCaseSensitive(record, "dependencies");
    const cJSON *annotations = cJSON_GetObjectItemCaseSensitive(record, "annotations");
    const int code = (int)json_whole(record, "returncode", G_MAXINT);
    if (job->state == JOB_ABORTED && *json_text(exception, "type"))
        return g_strdup(json_text(exception, *json_text(exception, "note") ? "note" : "type"));
    if (job->state == JOB_ABORTED)
        return ending_text(code, code > SHELL_SIGNAL_BASE && code <= SHELL_SIGNAL_BASE + HIGHEST_SIGNAL
                                     ? code - SHELL_SIGNAL_BASE
                                     : 0);
    if (job->state == JOB_HELD)
        return g_strdup("its urgency is 0");
    if (job->state != JOB_PENDING)
        return NULL;
    const char *dependency = cJSON_GetStringValue(cJSON_GetArrayItem(dependencies, 0));
    return field_text(
        dependency ? dependency
                   : json_text(cJSON_GetObjectItemCaseSensitive(annotations, "sched"), "reason_pending"));
}

static void read_fate(JobInfo *job, const cJSON *record)
{
    static const StateWord kinds[] = {{"COMPLETED", END_COMPLETED},
                                      {"FAILED", END_FAILED},
                                      {"CANCELED", END_CANCELLED},
                                      {"TIMEOUT", END_OUT_OF_TIME},
                                      {NULL, END_UNKNOWN}};
    const cJSON *exception = cJSON_GetObjectItemCaseSensitive(record, "exception");
    const cJSON *annotations = cJSON_GetObjectItemCaseSensitive(record, "annotations");
    job->end = (JobEnd){state_of_word(kinds, job->native_state),
                        (guint)json_whole(record, "returncode", G_MAXUINT8)};
    if (job->end.kind == END_FAILED && g_str_equal(json_text(exception, "type"), "node-failure"))
        job->end.kind = END_NODE_FAILED;
    if (job->state == JOB_HELD)
        job->explanation = "it is held; 'flux job urgency ID default' lets it start";
    else if (g_str_equal(job->native_state, "DEPEND"))
        job->explanation = "it depends on another job, or on a time";
    else if (job->state == JOB_PENDING)
        job->expected_start =
            json_whole(cJSON_GetObjectItemCaseSensitive(annotations, "sched"), "t_estimate", G_MAXUINT32);
}

/* Where the jobs of one instance go. */
typedef struct {
    Listing *listing;
    const char *home;   /* the path of the instance that was asked; "sys" for some system instances */
    const char *path;   /* from there to this one */
    const char *leader; /* the outermost listed job that holds it, or NULL */
} Instance;

static char *joined(const char *path, const char *id)
{
    return g_strconcat(path, *path ? "/" : "", id, NULL);
}

/* `whole` is its path from the top, as its tasks' variables have it. */
static void add_aliases(JobInfo *job, const char *whole)
{
    g_autofree char *own = flux_spell(job->id, FLUX_FLORIN);
    g_autofree char *decimal = flux_id_to_decimal(job->id);
    job_info_alias(job, own);
    job_info_alias(job, decimal);
    job_info_alias(job, *whole ? whole : NULL);
}

/* Before 0.83 a record has only the number. */
static char *read_id(const cJSON *record)
{
    const char *id = json_text(record, "jobid");
    return *id ? flux_spell(id, "f") : flux_id_from_decimal(json_text(record, "id"));
}

static const cJSON *records_of(const cJSON *instance)
{
    return cJSON_GetObjectItemCaseSensitive(instance, "jobs");
}

static void add_jobs(const Instance *instance, const cJSON *records)
{
    const cJSON *record = NULL;
    cJSON_ArrayForEach (record, records) {
        g_autofree char *id = read_id(record);
        if (!id)
            continue;
        JobInfo job = {.id = joined(instance->path, id),
                       .name = g_strdup(json_text(record, "name")),
                       .user = field_text(json_text(record, "username")),
                       .queue = field_text(json_text(record, "queue")),
                       .native_state = g_strdup(json_text(record, "status")),
                       .state = state_of_word(job_states, json_text(record, "status")),
                       .nodes = field_text(json_text(record, "nodelist")),
                       .size = (guint)json_whole(record, "ntasks", G_MAXINT),
                       .started_at = json_whole(record, "t_run", G_MAXUINT32),
                       .ended_at = json_whole(record, "t_inactive", G_MAXUINT32),
                       .leader = g_strdup(instance->leader),
                       .silent = cJSON_HasObjectItem(record, "silence")};
        if (job.state == JOB_PENDING && cJSON_HasObjectItem(record, "urgency") &&
            !json_whole(record, "urgency", 1))
            job.state = JOB_HELD;
        job.cpus = (guint)json_whole(record, "ncores", G_MAXINT);
        job.ends_by = job.state == JOB_RUNNING ? json_whole(record, "expiration", G_MAXUINT32) : 0;
        job.reason = job.silent ? g_strdup(json_text(record, "silence")) : read_reason(&job, record);
        read_fate(&job, record);
        g_autofree char *whole = joined(instance->home, job.id);
        add_aliases(&job, whole);
        g_array_append_val(instance->listing->jobs, job);
        add_jobs(&(Instance){instance->listing, instance->home, job.id, job.leader ? job.leader : job.id},
                 records_of(record));
    }
}

/* A script sees only the instance that its job is, so that job is made up from the instance's nodes. */
static void add_enclosing_job(const Instance *instance, const char *user)
{
    const GArray *nodes = instance->listing->nodes;
    JobInfo job = {.id = g_strdup(instance->leader),
                   .user = g_strdup(user),
                   .state = JOB_RUNNING,
                   .native_state = g_strdup("RUN"),
                   .size = nodes->len};
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();
    for (guint i = 0; i < nodes->len; i++)
        g_ptr_array_add(hosts, g_array_index(nodes, NodeInfo, i).name);
    job_info_set_hosts(&job, hosts);
    add_aliases(&job, instance->home);
    g_array_append_val(instance->listing->jobs, job);
}

/* cJSON keeps a number in a double, which cannot hold an id, so ids become strings first. */
static cJSON *parse_jobs(const CommandResult *result, GError **error)
{
    g_autoptr(GRegex) number = g_regex_new("\"id\":\\s*(\\d+)(?=\\s*[,}])", G_REGEX_RAW, 0, NULL);
    g_autofree char *quoted = g_regex_replace(number, result->out->str, -1, 0, "\"id\": \"\\1\"", 0, NULL);
    g_autoptr(GString) text = g_string_new(quoted);
    g_autoptr(cJSON) document = json_listing(text, "jobs", "flux jobs", error);
    const cJSON *first = cJSON_GetArrayItem(records_of(document), 0);
    g_autofree char *id = first ? read_id(first) : NULL;
    if (!first || id)
        return g_steal_pointer(&document);
    fail(error, RANKTOP_ERROR_FAILED, "flux jobs printed a job with no id");
    return NULL;
}

static cJSON *fetch_jobs(Io *io, const CommandRequest *request, GError **error)
{
    g_autoptr(CommandResult) result = io_run(io, request, error);
    return result ? parse_jobs(result, error) : NULL;
}

#define LIST_JOBS "flux", "jobs", "--json", "--count=0", "--since=-5m"

/* One instance being asked for its jobs. */
typedef struct {
    cJSON *record;
    GStrv argv;
    CommandRequest request;
    Call *call;
} Probe;

static void mark_silent(cJSON *record, const char *why)
{
    cJSON_AddStringToObject(record, "silence", why);
}

static void probe_finish(Probe *probe)
{
    g_autoptr(CommandResult) result = call_finish(probe->call, NULL);
    g_autoptr(cJSON) inner = result ? parse_jobs(result, NULL) : NULL;
    if (inner)
        cJSON_AddItemToObject(probe->record, "jobs", cJSON_DetachItemFromObjectCaseSensitive(inner, "jobs"));
    else
        mark_silent(probe->record, "its Flux instance does not answer");
    g_strfreev(probe->argv);
}

/* Gives the plain listing's records their inner jobs, or else the reason why not. */
static void ask_instances(Io *io, const cJSON *records, double timeout)
{
    const char *me = io->variable(io, "USER");
    Probe probes[INSTANCES_ASKED];
    guint count = 0;
    cJSON *record = NULL;
    cJSON_ArrayForEach (record, records) {
        g_autofree char *id = read_id(record);
        if (!id || !*json_text(record, "uri") || !g_str_equal(json_text(record, "status"), "RUN") ||
            (me && !g_str_equal(json_text(record, "username"), me)))
            continue;
        if (count == INSTANCES_ASKED) {
            mark_silent(record, "its inner jobs are not listed while some Flux instance does not answer");
            continue;
        }
        Probe *probe = &probes[count++];
        *probe = (Probe){record, g_strdupv((GStrv)WORDS("flux", "proxy", id, LIST_JOBS))};
        probe->request = (CommandRequest){.argv = (const char *const *)probe->argv, .timeout = timeout};
        probe->call = io_start(io, &probe->request);
    }
    for (guint i = 0; i < count; i++)
        probe_finish(&probes[i]);
}

/* The recursive listing waits for every instance, and one that is frozen holds it up for ever. */
static cJSON *fetch_all_jobs(Io *io, const Query *query, GError **error)
{
    g_autofree char *user = g_strconcat("--user=", query->user ? query->user : "all", NULL);
    const double timeout = query->timeout * INSTANCE_SHARE;
    g_autoptr(GError) cause = NULL;
    cJSON *document = fetch_jobs(
        io, &(CommandRequest){.argv = WORDS(LIST_JOBS, user, "--recursive"), .timeout = timeout}, &cause);
    if (!g_error_matches(cause, RANKTOP_ERROR, RANKTOP_ERROR_TIMEOUT)) {
        if (cause)
            g_propagate_error(error, g_steal_pointer(&cause));
        return document;
    }
    document = fetch_jobs(io, &(CommandRequest){.argv = WORDS(LIST_JOBS, user)}, error);
    if (document)
        ask_instances(io, records_of(document), timeout);
    return document;
}

/* An older Flux knows only the last part of its path. */
static char *read_home(Io *io, Call *call)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(CommandResult) path = call_finish(call, &cause);
    if (!path && cause->code != RANKTOP_ERROR_TIMEOUT)
        path = io_run(io, &(CommandRequest){.argv = WORDS("flux", "getattr", "jobid")}, NULL);
    return flux_spell(path ? g_strstrip(path->out->str) : "", "f");
}

/* `flux proxy` leads a script's commands to another instance, and leaves the variable as it was. */
static char *enclosing_at(Io *io, const char *home)
{
    g_autofree char *id = flux_enclosing_id(io);
    return id && g_str_has_suffix(home, id) ? g_steal_pointer(&id) : NULL;
}

/* Flux remembers more than the minutes that a listing looks back. Asked for one job, it prints a bare record.
 */
static void add_history(Io *io, const Query *query, const Instance *instance)
{
    g_autofree char *typed = g_strstrip(g_strdup(query->sought ? query->sought : ""));
    g_autofree char *id = g_ascii_isdigit(*typed) ? flux_id_from_decimal(typed) : flux_typed_path(typed);
    const gboolean seeks = id && !strchr(id, '/') && !listing_has(instance->listing, id);
    if (!seeks && !(query->ended && query->user))
        return;
    g_autofree char *user = g_strconcat("--user=", query->user, NULL);
    g_autofree char *since = g_strdup_printf("--since=-%ds", ENDED_LATELY_SECONDS);
    g_autofree char *count = g_strdup_printf("--count=%d", ENDED_LATELY_JOBS);
    const CommandRequest request = {
        .argv = seeks ? WORDS("flux", "jobs", "--json", id)
                      : WORDS("flux", "jobs", "--json", "--filter=inactive", since, count, user),
        .timeout = query->timeout * INSTANCE_SHARE};
    g_autoptr(CommandResult) result = io_run(io, &request, NULL);
    if (result && seeks)
        g_string_append(g_string_prepend(result->out, "{\"jobs\": ["), "]}");
    g_autoptr(cJSON) document = result ? parse_jobs(result, NULL) : NULL;
    add_jobs(instance, records_of(document));
}

Listing *flux_list(Io *io, const Query *query, GError **error)
{
    const CommandRequest home_request = {.argv = WORDS("flux", "getattr", "jobid-path")};
    const gboolean wants_nodes = query->nodes || io->variable(io, "FLUX_ENCLOSING_ID");
    g_autoptr(Call) nodes_call = wants_nodes ? io_start(io, &flux_nodes_request) : NULL;
    g_autoptr(Call) home_call = io_start(io, &home_request);
    g_autoptr(cJSON) document = fetch_all_jobs(io, query, error);
    if (!document)
        return NULL;
    g_autoptr(CommandResult) nodes = nodes_call ? call_finish(g_steal_pointer(&nodes_call), NULL) : NULL;
    g_autofree char *home = read_home(io, g_steal_pointer(&home_call));
    g_autofree char *enclosing = enclosing_at(io, home);
    const Instance instance = {listing_new(), home, "", enclosing};
    instance.listing->name = field_text(home);
    if (nodes)
        flux_read_nodes(instance.listing->nodes, nodes->out->str);
    if (enclosing)
        add_enclosing_job(&instance, query->user);
    add_jobs(&instance, records_of(document));
    add_history(io, query, &instance);
    return instance.listing;
}
