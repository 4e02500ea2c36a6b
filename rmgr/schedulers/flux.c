/* Flux. A job's id is its F58 form in ASCII, "f2pshiFH"; one in a nested instance is "fOUTER/fINNER". */
#include "rmgr/base/hostlist.h"
#include "rmgr/base/rankset.h"
#include "rmgr/schedulers/fields.h"
#include "rmgr/schedulers/json_fields.h"

#define FLORIN "\xc6\x92" /* the letter with which Flux itself starts an id */

enum {
    SHELL_SIGNAL_BASE = 128,
    HIGHEST_SIGNAL = 64,
};

static const StateWord job_states[] = {
    {"NEW", JOB_PENDING},          {"DEPEND", JOB_PENDING}, {"PRIORITY", JOB_PENDING},
    {"SCHED", JOB_PENDING},        {"RUN", JOB_RUNNING},    {"CLEANUP", JOB_FINALIZED},
    {"COMPLETED", JOB_TERMINATED}, {"FAILED", JOB_ABORTED}, {"CANCELED", JOB_ABORTED},
    {"TIMEOUT", JOB_ABORTED},      {NULL, JOB_UNKNOWN},
};

/* Other programs are named flux too, and this one is often installed where no instance runs. */
static gboolean present(Io *io)
{
    return io->has_program(io, "flux") &&
           (io->variable(io, "FLUX_URI") || io->has_path(io, "/run/flux/local"));
}

/* `path` without its outer slashes, and with `letter` at the start of each of its ids. */
static char *spell(const char *path, const char *letter)
{
    g_auto(GStrv) ids = split_words(path, "/");
    GString *spelt = g_string_new(NULL);
    for (GStrv id = ids; *id; id++) {
        const gsize lead = g_str_has_prefix(*id, FLORIN) ? strlen(FLORIN) : **id == 'f';
        g_string_append_printf(spelt, "%s%s%s", spelt->len ? "/" : "", lead ? letter : "", *id + lead);
    }
    return g_string_free(spelt, FALSE);
}

/* The JSON has the number too, but a double cannot hold it. */
static char *decimal_id(const char *id)
{
    static const char digits[] = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz";
    guint64 number = 0;
    for (const char *at = id + 1; *at; at++) {
        const char *digit = strchr(digits, *at);
        if (!digit || !g_uint64_checked_mul(&number, number, strlen(digits)) ||
            !g_uint64_checked_add(&number, number, (guint64)(digit - digits)))
            return NULL;
    }
    return g_strdup_printf("%" G_GUINT64_FORMAT, number);
}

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

/* `home` is the path of the instance that was asked, with which its tasks' variables start. Even that of
 * a system instance need not be empty: it can be "sys". */
static void add_aliases(JobInfo *job, const char *home)
{
    g_autofree char *own = spell(job->id, FLORIN);
    g_autofree char *decimal = decimal_id(job->id);
    g_autofree char *whole = *home ? g_strconcat(home, "/", job->id, NULL) : NULL;
    job_info_alias(job, own);
    job_info_alias(job, decimal);
    job_info_alias(job, whole);
}

static void add_jobs(Listing *listing, const cJSON *instance, const char *path, const char *home)
{
    const cJSON *records = cJSON_GetObjectItemCaseSensitive(instance, "jobs");
    const cJSON *record = NULL;
    cJSON_ArrayForEach (record, records) {
        g_autofree char *id = spell(json_text(record, "jobid"), "f");
        if (!*id)
            continue;
        JobInfo job = {.id = g_strconcat(path, *path ? "/" : "", id, NULL),
                       .name = g_strdup(json_text(record, "name")),
                       .user = field_text(json_text(record, "username")),
                       .queue = field_text(json_text(record, "queue")),
                       .native_state = g_strdup(json_text(record, "status")),
                       .state = state_of_word(job_states, json_text(record, "status")),
                       .nodes = field_text(json_text(record, "nodelist")),
                       .size = (guint)json_whole(record, "ntasks", G_MAXINT),
                       .started_at = json_whole(record, "t_run", G_MAXUINT32),
                       .ended_at = json_whole(record, "t_inactive", G_MAXUINT32)};
        if (job.state == JOB_PENDING && cJSON_HasObjectItem(record, "urgency") &&
            !json_whole(record, "urgency", 1))
            job.state = JOB_HELD;
        job.cpus = (guint)json_whole(record, "ncores", G_MAXINT);
        job.ends_by = job.state == JOB_RUNNING ? json_whole(record, "expiration", G_MAXUINT32) : 0;
        job.reason = read_reason(&job, record);
        add_aliases(&job, home);
        g_array_append_val(listing->jobs, job);
        add_jobs(listing, record, job.id, home);
    }
}

/* A row is "STATE RANKS NODELIST RLIST", as in "free 0-2 n[1-3] rank[0-1]/core[0-3] rank2/core0,gpu0". */
enum {
    CELL_STATE,
    CELL_RANKS,
    CELL_NODES,
    CELL_CORES
};

static RankSet *parse_set_after(const char *text, const char *lead)
{
    const char *found = strstr(text, lead);
    if (!found)
        return NULL;
    const char *start = found + strlen(lead);
    g_autofree char *set = g_strndup(start, *start == '[' ? strcspn(start, "]") + 1 : strcspn(start, "/,"));
    return rankset_parse(set, NULL);
}

/* Broker rank -> its number of cores. It stops at `most` brokers. */
static GHashTable *count_cores(GStrv groups, guint most)
{
    GHashTable *counts = g_hash_table_new(NULL, NULL);
    for (GStrv group = groups; *group; group++) {
        g_autoptr(RankSet) ranks = parse_set_after(*group, "rank");
        g_autoptr(RankSet) cores = parse_set_after(*group, "/core");
        guint count = 0;
        const RankRange *ranges = ranks && cores ? rankset_ranges(ranks, &count) : NULL;
        for (guint i = 0; i < count; i++)
            for (guint rank = ranges[i].first; rank <= ranges[i].last && most; rank++, most--)
                g_hash_table_insert(counts, GUINT_TO_POINTER(rank), GUINT_TO_POINTER(rankset_count(cores)));
    }
    return counts;
}

/* A node that is partly used has a share in two rows. */
static void add_share(Listing *listing, GHashTable *places, const char *name, const char *state, guint cores)
{
    if (!g_hash_table_contains(places, name)) {
        const NodeInfo node = {.name = g_strdup(name), .state = NODE_UP};
        g_hash_table_insert(places, node.name, GUINT_TO_POINTER(listing->nodes->len));
        g_array_append_val(listing->nodes, node);
    }
    NodeInfo *node =
        &g_array_index(listing->nodes, NodeInfo, GPOINTER_TO_UINT(g_hash_table_lookup(places, name)));
    const gboolean down = g_str_equal(state, "down"); /* that row holds all of the node's cores */
    if (node->state != NODE_DOWN) {
        g_free(node->native_state);
        node->native_state = g_strdup(state);
        node->slots = down ? cores : node->slots + cores;
        node->state = down ? NODE_DOWN : NODE_UP;
    }
    node->slots_in_use += g_str_equal(state, "allocated") ? cores : 0;
}

static void add_node_row(Listing *listing, GHashTable *places, GStrv cells)
{
    g_autoptr(RankSet) ranks = rankset_parse(cells[CELL_RANKS], NULL);
    g_autoptr(GPtrArray) hosts = hostlist_expand(cells[CELL_NODES], NULL);
    if (!ranks || !hosts)
        return;
    g_autoptr(GHashTable) cores = count_cores(cells + CELL_CORES, hosts->len);
    guint count = 0;
    guint next = 0;
    const RankRange *ranges = rankset_ranges(ranks, &count);
    for (guint i = 0; i < count; i++)
        for (guint rank = ranges[i].first; rank <= ranges[i].last && next < hosts->len; rank++)
            add_share(listing, places, hosts->pdata[next++], cells[CELL_STATE],
                      GPOINTER_TO_UINT(g_hash_table_lookup(cores, GUINT_TO_POINTER(rank))));
}

static void add_nodes(Listing *listing, char *table)
{
    g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
    for (const char *line; (line = next_line(&table));) {
        g_auto(GStrv) cells = split_words(line, " ");
        if (g_strv_length(cells) >= CELL_CORES)
            add_node_row(listing, places, cells);
    }
}

static Listing *list(Io *io, const Query *query, GError **error)
{
    g_autofree char *user = g_strconcat("--user=", query->user ? query->user : "all", NULL);
    const CommandRequest jobs_request = {
        .argv = WORDS("flux", "jobs", "--json", "--recursive", "--count=0", "--since=-5m", user)};
    const CommandRequest nodes_request = {
        .argv = WORDS("flux", "resource", "list", "-n", "-o", "{state} {ranks} {nodelist} {rlist}")};
    const CommandRequest home_request = {.argv = WORDS("flux", "getattr", "jobid-path")};
    g_autoptr(Call) nodes_call = query->nodes ? io_start(io, &nodes_request) : NULL;
    g_autoptr(Call) home_call = io_start(io, &home_request);
    g_autoptr(CommandResult) jobs = io_run(io, &jobs_request, error);
    g_autoptr(cJSON) document = jobs ? json_listing(jobs->out, "jobs", "flux jobs", error) : NULL;
    if (!document)
        return NULL;
    g_autoptr(CommandResult) nodes = nodes_call ? call_finish(g_steal_pointer(&nodes_call), NULL) : NULL;
    g_autoptr(CommandResult) path = call_finish(g_steal_pointer(&home_call), NULL);
    g_autofree char *home = spell(path ? g_strstrip(path->out->str) : "", "f");
    Listing *listing = listing_new();
    listing->name = field_text(home);
    add_jobs(listing, document, "", home);
    if (nodes)
        add_nodes(listing, nodes->out->str);
    return listing;
}

static char *job_of(GHashTable *variables)
{
    const char *path = g_hash_table_lookup(variables, "FLUX_JOB_ID_PATH");
    const char *id = g_hash_table_lookup(variables, "FLUX_JOB_ID");
    /* The script of a batch job has no id of its own. */
    return id && *id ? spell(path && *path ? path : id, "f") : NULL;
}

/* Runs `flux WORDS... ID LAST` in the instance that holds `job`. `last` may be NULL. */
static CommandResult *run_on_job(Io *io, const char *job, const char *const *words, const char *last,
                                 GError **error)
{
    if (!check_job_id(job, "^f\\w+(/f\\w+)*$", error))
        return NULL;
    const char *slash = strrchr(job, '/');
    g_autofree char *instance = slash ? g_strndup(job, (gsize)(slash - job)) : NULL;
    const char *argv[12] = {"flux", "proxy", instance, "flux"};
    const char **next = argv + 4;
    while (*words)
        *next++ = *words++;
    *next++ = slash ? slash + 1 : job;
    *next = last;
    return io_run(io, &(CommandRequest){.argv = slash ? argv : argv + 3}, error);
}

static gboolean act(Io *io, const char *job, JobAction action, GError **error)
{
    g_autoptr(CommandResult) result =
        action == ACTION_CANCEL
            ? run_on_job(io, job, WORDS("cancel"), NULL, error)
            : run_on_job(io, job, WORDS("job", "urgency"), action == ACTION_HOLD ? "0" : "default", error);
    return result != NULL;
}

/* The task map of the job that ranktop is a task of, with lines such as "node01: 0-1". */
static GArray *allocation(Io *io, GError **error)
{
    const char *id = io->variable(io, "FLUX_JOB_ID");
    g_autofree char *job = id ? spell(id, "f") : NULL;
    g_autoptr(CommandResult) map =
        job ? run_on_job(io, job, WORDS("job", "taskmap", "--to=hosts"), NULL, error) : NULL;
    GArray *nodes = map ? node_infos_new() : NULL;
    for (char *text = map ? map->out->str : NULL, *line; text && (line = next_line(&text));) {
        const char *colon = strchr(line, ':');
        g_autoptr(RankSet) ranks = colon ? rankset_parse(colon + 1, NULL) : NULL;
        if (!ranks)
            continue;
        const NodeInfo node = {.name = g_strndup(line, (gsize)(colon - line)), .slots = rankset_count(ranks)};
        g_array_append_val(nodes, node);
    }
    return nodes;
}

const Scheduler flux_scheduler = {
    .name = "flux",
    .summary = "Flux, with its nested instances",
    .present = present,
    .list = list,
    .variables = WORDS("FLUX_JOB_ID", "FLUX_JOB_ID_PATH"),
    .job_of = job_of,
    .allocation = allocation,
    .actions = 1 << ACTION_CANCEL | 1 << ACTION_HOLD | 1 << ACTION_RELEASE,
    .act = act,
};
