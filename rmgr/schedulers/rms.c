/* Quadrics RMS, by itself and under LSF. Its state lives in SQL tables, which rmsquery prints as words. */
#include "rmgr/schedulers/lsf.h"

#define RUNNING_JOBS " from jobs,resources where jobs.status='running' and jobs.resource=resources.name"

/* The columns that both queries share. Host names are several words, so they come last. */
enum {
    COLUMN_JOB,
    COLUMN_OWNER,
    COLUMN_CPUS,
    COLUMN_HOSTS
};

static gboolean rms_present(Io *io)
{
    return io->has_program(io, "prun") && io->has_program(io, "rmsquery");
}

static void free_row(gpointer row)
{
    g_strfreev(row);
}

static int compare_rows(gconstpointer a, gconstpointer b)
{
    const guint left = field_count((*(const GStrv *)a)[COLUMN_JOB]);
    const guint right = field_count((*(const GStrv *)b)[COLUMN_JOB]);
    return (left > right) - (left < right);
}

/* The running jobs (GStrv), oldest first. `owner` names the column that tells whose each is. */
static GPtrArray *query_jobs(Io *io, const char *owner, GError **error)
{
    g_autofree char *sql =
        g_strconcat("select jobs.name,", owner, ",resources.ncpus,jobs.hostnames" RUNNING_JOBS, NULL);
    g_autoptr(CommandResult) result = io_run(io, &(CommandRequest){.argv = WORDS("rmsquery", sql)}, error);
    if (!result)
        return NULL;
    GPtrArray *rows = g_ptr_array_new_with_free_func(free_row);
    char *table = result->out->str;
    for (const char *line; (line = next_line(&table));) {
        g_auto(GStrv) row = split_words(line, " \t");
        if (g_strv_length(row) > COLUMN_HOSTS && g_ascii_isdigit(*row[COLUMN_JOB]))
            g_ptr_array_add(rows, g_steal_pointer(&row));
    }
    g_ptr_array_sort(rows, compare_rows);
    return rows;
}

static void place_job(JobInfo *job, GStrv row)
{
    g_free(job->nodes);
    job->nodes = g_strjoinv(",", row + COLUMN_HOSTS);
    job->size = field_count(row[COLUMN_CPUS]);
}

static Listing *rms_list(Io *io, const Query *query, GError **error)
{
    g_autoptr(GPtrArray) rows = query_jobs(io, "resources.username", error);
    Listing *listing = rows ? listing_new() : NULL;
    for (guint i = 0; rows && i < rows->len; i++) {
        GStrv row = rows->pdata[i];
        if (!query_wants(query, row[COLUMN_OWNER]))
            continue;
        JobInfo job = {.id = g_strdup(row[COLUMN_JOB]),
                       .user = g_strdup(row[COLUMN_OWNER]),
                       .state = JOB_RUNNING,
                       .native_state = g_strdup("running")};
        place_job(&job, row);
        g_array_append_val(listing->jobs, job);
    }
    return listing;
}

static char *rms_job_of(GHashTable *variables)
{
    return field_text(g_hash_table_lookup(variables, "RMS_JOBID"));
}

const Scheduler rms_scheduler = {
    .name = "rms",
    .summary = "Quadrics RMS",
    .present = rms_present,
    .list = rms_list,
    .variables = WORDS("RMS_JOBID"),
    .job_of = rms_job_of,
};

static gboolean lsf_rms_present(Io *io)
{
    return io->has_program(io, "bjobs") && rms_present(io);
}

/* RMS and LSF both count their jobs from 1. */
static char *lsf_rms_alias(const char *rms_job)
{
    return rms_job ? g_strconcat("rms:", rms_job, NULL) : NULL;
}

static void add_batch_jobs(Listing *listing, GHashTable *places, char *table)
{
    enum {
        JOBID,
        USER,
        STAT,
        QUEUE,
        COLUMN_COUNT
    };
    for (const char *line; (line = next_line(&table));) {
        g_auto(GStrv) cells = split_words(line, " ");
        if (!g_ascii_isdigit(*line) || g_strv_length(cells) < COLUMN_COUNT ||
            g_hash_table_contains(places, cells[JOBID]))
            continue;
        JobInfo *job = listing_job(listing, places, cells[JOBID]);
        job->user = g_strdup(cells[USER]);
        job->queue = g_strdup(cells[QUEUE]);
        job->native_state = g_strdup(cells[STAT]);
        job->state = JOB_RUNNING;
    }
}

/* A batch job's first RMS job is its script. That one counts only until the script starts the program. */
static void add_rms_job(JobInfo *job, GStrv row, GHashTable *started)
{
    g_autofree char *alias = lsf_rms_alias(row[COLUMN_JOB]);
    if (job->aliases && g_hash_table_add(started, job->id))
        g_clear_pointer(&job->aliases, g_strfreev);
    job_info_alias(job, alias);
    place_job(job, row);
}

static Listing *lsf_rms_list(Io *io, const Query *query, GError **error)
{
    g_autoptr(CommandResult) batch =
        lsf_run_bjobs(io, WORDS("bjobs", "-r", "-w", "-u", query->user ? query->user : "all"), error);
    g_autoptr(CommandResult) machine =
        batch ? io_run(io, &(CommandRequest){.argv = WORDS("rinfo", "-m")}, error) : NULL;
    g_autoptr(GPtrArray) rows = machine ? query_jobs(io, "resources.batchid", error) : NULL;
    if (!rows)
        return NULL;
    Listing *listing = listing_new();
    g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) started = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree char *lead = g_strconcat(g_strstrip(machine->out->str), "@", NULL);
    listing->name = field_text(machine->out->str);
    add_batch_jobs(listing, places, batch->out->str);
    for (guint i = 0; i < rows->len; i++) {
        GStrv row = rows->pdata[i];
        const char *id = g_str_has_prefix(row[COLUMN_OWNER], lead) ? row[COLUMN_OWNER] + strlen(lead) : "";
        if (g_hash_table_contains(places, id))
            add_rms_job(listing_job(listing, places, id), row, started);
    }
    return listing;
}

static char *lsf_rms_job_of(GHashTable *variables)
{
    return lsf_rms_alias(g_hash_table_lookup(variables, "RMS_JOBID"));
}

/* On request only, since rms shows the same processes under its own ids. */
const Scheduler lsf_rms_scheduler = {
    .name = "lsf-rms",
    .summary = "LSF on a Quadrics RMS machine",
    .on_request = TRUE,
    .present = lsf_rms_present,
    .list = lsf_rms_list,
    .variables = WORDS("RMS_JOBID"),
    .job_of = lsf_rms_job_of,
    .actions = ALL_ACTIONS,
    .act = lsf_act,
};
