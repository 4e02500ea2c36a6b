/* IBM Spectrum LSF 10.1. Its plain tables cannot be split, as names hold spaces, so jobs are read as JSON.
 * Without -X, bjobs and bhosts name a condensed host group in place of its hosts. */
#include "rmgr/schedulers/lsf.h"

#include "rmgr/base/hostlist.h"
#include "rmgr/schedulers/json_fields.h"

#include <limits.h>

#define JOB_FIELDS                                                                                           \
    "jobid jobindex stat user queue job_name exec_host nreq_slot start_time finish_time exit_code "          \
    "exit_reason pend_reason exec_cwd output_file error_file estimated_start_time"

static const StateWord job_states[] = {
    {"PEND", JOB_PENDING}, {"WAIT", JOB_PENDING},    {"PSUSP", JOB_HELD},      {"PROV", JOB_INIT},
    {"RUN", JOB_RUNNING},  {"USUSP", JOB_SUSPENDED}, {"SSUSP", JOB_SUSPENDED}, {"DONE", JOB_TERMINATED},
    {"EXIT", JOB_ABORTED}, {"ZOMBI", JOB_ABORTED},   {NULL, JOB_UNKNOWN},
};

static const StateWord node_states[] = {
    {"unavail", NODE_DOWN}, {"unreach", NODE_UNREACHABLE}, {NULL, NODE_UP}};

/* Slurm's wrappers have a bjobs, but no bhosts. The LSF of RMS machines is too old to print JSON. */
static gboolean present(Io *io)
{
    return io->has_program(io, "bjobs") && !io->has_program(io, "rmsquery") &&
           (io->has_program(io, "bhosts") || !io->has_program(io, "squeue"));
}

static char *element_id(const char *job, const char *index)
{
    return field_count(index) ? g_strdup_printf("%s[%u]", job, field_count(index)) : g_strdup(job);
}

/* "a:a:b" or "2*a:1*b" */
static void read_hosts(JobInfo *job, const char *field)
{
    g_auto(GStrv) parts = split_words(field, ":");
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();
    guint64 slots = 0;
    for (GStrv part = parts; *part && !g_str_equal(*part, "-"); part++) {
        char *star = strchr(*part, '*');
        g_ptr_array_add(hosts, star ? star + 1 : *part);
        slots += star ? field_count(*part) : 1;
    }
    job_info_set_hosts(job, hosts);
    job->cpus = (guint)MIN(slots, G_MAXINT);
    if (!job->size)
        job->size = (guint)MIN(slots, G_MAXINT);
}

static char *read_output_path(const cJSON *record, const char *field)
{
    const char *file = json_text(record, field);
    const char *directory = json_text(record, "EXEC_CWD");
    if (!*file || (*file != '/' && *directory != '/') || strlen(file) > PATH_MAX)
        return NULL;
    GString *path = g_string_new(file);
    g_string_replace(path, "%J", json_text(record, "JOBID"), 0);
    g_string_replace(path, "%I", json_text(record, "JOBINDEX"), 0);
    if (*file != '/')
        g_string_prepend(g_string_prepend_c(path, '/'), directory);
    return g_string_free(path, FALSE);
}

static char *read_reason(const JobInfo *job, const cJSON *record)
{
    if (job->state == JOB_PENDING || job->state == JOB_HELD) {
        g_autofree char *reasons = g_strdelimit(g_strdup(json_text(record, "PEND_REASON")), "\n", ' ');
        return field_text(g_strstrip(reasons));
    }
    if (g_str_equal(job->native_state, "UNKWN"))
        return g_strdup("LSF has lost contact with its node");
    if (job->state != JOB_ABORTED)
        return NULL;
    char *reason = field_text(json_text(record, "EXIT_REASON"));
    return reason ? reason : ending_text((int)field_count(json_text(record, "EXIT_CODE")), 0);
}

static JobEnd read_end(const JobInfo *job, const cJSON *record)
{
    static const StateWord kinds[] = {
        {"TERM_RUNLIMIT", END_OUT_OF_TIME},  {"TERM_CPULIMIT", END_OUT_OF_TIME},
        {"TERM_DEADLINE", END_OUT_OF_TIME},  {"TERM_MEMLIMIT", END_OUT_OF_MEMORY},
        {"TERM_SWAP", END_OUT_OF_MEMORY},    {"TERM_OWNER", END_CANCELLED},
        {"TERM_ADMIN", END_CANCELLED},       {"TERM_FORCE_OWNER", END_CANCELLED},
        {"TERM_FORCE_ADMIN", END_CANCELLED}, {"TERM_PREEMPT", END_PREEMPTED},
        {"TERM_ZOMBIE", END_NODE_FAILED},    {NULL, END_FAILED}};
    const char *reason = json_text(record, "EXIT_REASON"); /* "TERM_OWNER: job killed by owner" */
    g_autofree char *word = g_strndup(reason, strcspn(reason, ": "));
    return (JobEnd){job->state == JOB_TERMINATED ? END_COMPLETED : state_of_word(kinds, word),
                    field_count(json_text(record, "EXIT_CODE"))};
}

/* A time to come has no year either, and so reads as last year's. */
static gint64 read_forecast(const char *field)
{
    const gint64 past = field_local_time(field);
    if (!past || past > g_get_real_time() / G_USEC_PER_SEC - ENDED_LATELY_SECONDS)
        return past;
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(past);
    g_autoptr(GDateTime) next = time ? g_date_time_add_years(time, 1) : NULL;
    return next ? g_date_time_to_unix(next) : 0;
}

static void add_job(Listing *listing, const cJSON *record)
{
    const char *number = json_text(record, "JOBID");
    const char *index = json_text(record, "JOBINDEX");
    const char *state = json_text(record, "STAT");
    if (!*number || !*state)
        return;
    JobInfo job = {.id = element_id(number, index),
                   .array = field_count(index) ? g_strdup(number) : NULL,
                   .name = g_strdup(json_text(record, "JOB_NAME")),
                   .user = field_text(json_text(record, "USER")),
                   .queue = field_text(json_text(record, "QUEUE")),
                   .state = state_of_word(job_states, state),
                   .native_state = g_strdup(state),
                   .size = field_count(json_text(record, "NREQ_SLOT")),
                   .started_at = field_local_time(json_text(record, "START_TIME")),
                   .output_path = read_output_path(record, "OUTPUT_FILE"),
                   .error_path = read_output_path(record, "ERROR_FILE")};
    job.reason = read_reason(&job, record);
    if (job.state == JOB_PENDING)
        job.expected_start = read_forecast(json_text(record, "ESTIMATED_START_TIME"));
    if (job_state_ended(job.state)) {
        job.ended_at = field_local_time(json_text(record, "FINISH_TIME"));
        job.end = read_end(&job, record);
    }
    read_hosts(&job, json_text(record, "EXEC_HOST"));
    g_array_append_val(listing->jobs, job);
}

CommandResult *lsf_run_bjobs(Io *io, const char *const *argv, GError **error)
{
    g_autoptr(CommandResult) result =
        io->run(io, &(CommandRequest){.argv = argv, .unset = WORDS("LSB_BJOBS_")}, error);
    if (!result)
        return NULL;
    /* An empty queue is told in words, on either stream and with either status. */
    const char *said = result->out->len ? result->out->str : result->err->str;
    if (g_str_has_prefix(said, "No ") && strstr(said, "job found"))
        g_string_truncate(result->out, 0);
    else if (result->status != 0 || result->out->len == 0) {
        command_fail("bjobs", result, error);
        return NULL;
    }
    return g_steal_pointer(&result);
}

static gboolean add_jobs(Io *io, const Query *query, Listing *listing, GError **error)
{
    const char *user = query->user ? query->user : "all";
    const char *fields = JOB_FIELDS;
    g_autoptr(CommandResult) result =
        lsf_run_bjobs(io, WORDS("bjobs", "-a", "-u", user, "-X", "-o", fields, "-json"), error);
    if (!result || result->out->len == 0)
        return result != NULL;
    g_autoptr(cJSON) document = json_listing(result->out, "RECORDS", "bjobs", error);
    const cJSON *records = cJSON_GetObjectItemCaseSensitive(document, "RECORDS");
    const cJSON *record = NULL;
    cJSON_ArrayForEach (record, records)
        add_job(listing, record);
    return document != NULL;
}

static void add_nodes(Listing *listing, char *table)
{
    enum {
        HOST_NAME,
        STATUS,
        USER_LIMIT,
        MAX,
        NJOBS,
        COLUMN_COUNT
    };
    for (const char *line; (line = next_line(&table));) {
        g_auto(GStrv) cells = split_words(line, " ");
        if (g_strv_length(cells) < COLUMN_COUNT || !g_ascii_isdigit(*cells[NJOBS]))
            continue;
        const NodeInfo node = {.name = g_strdup(cells[HOST_NAME]),
                               .state = state_of_word(node_states, cells[STATUS]),
                               .native_state = g_strdup(cells[STATUS]),
                               .slots = field_count(cells[MAX]),
                               .slots_in_use = field_count(cells[NJOBS])};
        g_array_append_val(listing->nodes, node);
    }
}

static char *word_after(const char *text, const char *lead)
{
    const char *found = strstr(text, lead);
    return found ? g_strndup(found + strlen(lead), strcspn(found + strlen(lead), " \n")) : NULL;
}

static Listing *list(Io *io, const Query *query, GError **error)
{
    g_autoptr(Listing) listing = listing_new();
    const CommandRequest bhosts = {.argv = WORDS("bhosts", "-w", "-X"), .unset = WORDS("LSB_BHOSTS_")};
    const CommandRequest lsid = {.argv = WORDS("lsid")};
    g_autoptr(Call) nodes_call = query->nodes ? io_start(io, &bhosts) : NULL;
    g_autoptr(Call) name_call = query->name ? io_start(io, &lsid) : NULL;
    if (!add_jobs(io, query, listing, error))
        return NULL;
    g_autoptr(CommandResult) nodes = nodes_call ? call_finish(g_steal_pointer(&nodes_call), NULL) : NULL;
    g_autoptr(CommandResult) name = name_call ? call_finish(g_steal_pointer(&name_call), NULL) : NULL;
    if (nodes)
        add_nodes(listing, nodes->out->str);
    if (name) {
        listing->name = word_after(name->out->str, "My cluster name is ");
        listing->host = word_after(name->out->str, "My master name is ");
    }
    return g_steal_pointer(&listing);
}

static char *job_of(GHashTable *variables)
{
    const char *job = g_hash_table_lookup(variables, "LSB_JOBID");
    return job && *job ? element_id(job, g_hash_table_lookup(variables, "LSB_JOBINDEX")) : NULL;
}

static GArray *allocation(Io *io, GError **error)
{
    const char *hosts = io->variable(io, "LSB_MCPU_HOSTS"); /* "a 2 b 4" */
    return hosts && *hosts ? hostfile_parse(hosts, "LSB_MCPU_HOSTS", error) : NULL;
}

gboolean lsf_act(Io *io, const char *job, JobAction action, GError **error)
{
    static const char *const programs[ACTION_COUNT] = {[ACTION_CANCEL] = "bkill",
                                                       [ACTION_HOLD] = "bstop",
                                                       [ACTION_RELEASE] = "bresume",
                                                       [ACTION_REQUEUE] = "brequeue"};
    /* To these commands, job 0 means all of the user's jobs. */
    return check_job_id(job, "^[1-9][0-9]*(\\[[0-9]+\\])?$", error) &&
           run_action(io, WORDS(programs[action], job), error);
}

const Scheduler lsf_scheduler = {
    .name = "lsf",
    .summary = "IBM Spectrum LSF",
    .present = present,
    .list = list,
    .variables = WORDS("LSB_JOBID", "LSB_JOBINDEX"),
    .job_of = job_of,
    .allocation = allocation,
    .actions = ALL_ACTIONS,
    .act = lsf_act,
};
