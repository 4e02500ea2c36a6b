/* Reads sacct, for the jobs that the controller has forgotten: by default five minutes after their end. */
#include "rmgr/schedulers/slurm.h"

#define FIELDS "JobIDRaw,JobID,User,State,Partition,NCPUS,Start,End,ExitCode,NodeList,WorkDir,JobName"
enum {
    FIELD_NUMBER,
    FIELD_ID,
    FIELD_USER,
    FIELD_STATE,
    FIELD_PARTITION,
    FIELD_CPUS,
    FIELD_START,
    FIELD_END,
    FIELD_EXIT,
    FIELD_NODES,
    FIELD_DIRECTORY,
    FIELD_NAME,
    FIELD_FILE, /* only where it is asked for */
};

/* Which jobs to ask for, and how. */
typedef struct {
    const char *choice[2]; /* flags */
    const char *file;      /* sacct's field for the output's name, "" for Slurm's default, or NULL for none */
    double timeout;
} Search;

static JobInfo read_job(char *const *fields)
{
    const char *id = fields[FIELD_ID];
    JobInfo job = {.id = g_strdup(id),
                   .name = g_strdup(fields[FIELD_NAME]),
                   .user = g_strdup(fields[FIELD_USER]),
                   .queue = field_text(fields[FIELD_PARTITION]),
                   .nodes =
                       g_str_has_prefix(fields[FIELD_NODES], "None") ? NULL : field_text(fields[FIELD_NODES]),
                   .size = field_count(fields[FIELD_CPUS]),
                   .started_at = field_time(fields[FIELD_START]),
                   .ended_at = field_time(fields[FIELD_END]),
                   .array = strchr(id, '_') ? g_strndup(id, strcspn(id, "_")) : NULL};
    slurm_read_state(&job, fields[FIELD_STATE]);
    slurm_read_exit(&job, fields[FIELD_EXIT]);
    job_info_alias(&job, fields[FIELD_NUMBER]);
    return job;
}

/* The jobs that have ended, in the order of their numbers; NULL if sacct fails. */
static Listing *fetch(Io *io, const Search *search)
{
    const Marker marker = marker_draw();
    const gboolean asks_file = search->file && *search->file;
    g_autofree char *delimiter = g_strconcat("--delimiter=", marker.text, NULL);
    g_autofree char *format = g_strconcat("--format=" FIELDS, asks_file ? "," : NULL, search->file, NULL);
    g_autofree char *cluster = slurm_cluster_variable(io);
    g_autofree char *clusters = cluster ? g_strconcat("--clusters", strchr(cluster, '='), NULL) : NULL;
    const CommandRequest request = {.argv =
                                        WORDS("sacct", "--allocations", "--noheader", "--parsable", delimiter,
                                              format, search->choice[0], search->choice[1], clusters),
                                    .unset = WORDS(SLURM_COMMAND_DEFAULTS),
                                    .set = WORDS("SLURM_TIME_FORMAT=%s", "SLURM_BITSTR_LEN=0"),
                                    .timeout = search->timeout};
    g_autoptr(CommandResult) result = io_run(io, &request, NULL);
    if (!result)
        return NULL;
    Listing *listing = listing_new();
    Rows rows = rows_open(result->out, &marker);
    for (char *fields[FIELD_FILE + 1]; rows_next(&rows, fields, FIELD_FILE + (guint)asks_file);) {
        JobInfo job = read_job(fields);
        if (search->file && job.nodes)
            job.output_path = slurm_expand_output(&job, asks_file ? fields[FIELD_FILE] : "",
                                                  fields[FIELD_DIRECTORY], fields[FIELD_NUMBER]);
        if (job_state_ended(job.state))
            g_array_append_val(listing->jobs, job);
        else
            job_info_clear(&job);
    }
    return listing;
}

static int compare_ends(gconstpointer first, gconstpointer second)
{
    const gint64 a = ((const JobInfo *)first)->ended_at;
    const gint64 b = ((const JobInfo *)second)->ended_at;
    return (a < b) - (a > b);
}

/* Takes the `most` that ended last. Where squeue has a job too, its record comes first and counts. */
static void add_found(Io *io, const Search *search, guint most, Listing *listing)
{
    g_autoptr(Listing) found = fetch(io, search);
    if (found)
        g_array_sort(found->jobs, compare_ends);
    for (guint i = 0; found && i < MIN(found->jobs->len, most); i++) {
        JobInfo *job = &g_array_index(found->jobs, JobInfo, i);
        g_array_append_val(listing->jobs, *job);
        *job = (JobInfo){0};
    }
}

void slurm_add_history(Io *io, const Query *query, Listing *listing)
{
    const double timeout = query_history_timeout(query);
    g_autofree char *id =
        query->sought ? g_strstrip(g_strndup(query->sought, strcspn(query->sought, "."))) : NULL;
    if (id && g_str_has_suffix(id, "_*"))
        id[strlen(id) - strlen("_*")] = '\0';
    if (id && check_job_id(id, "^[1-9][0-9]{0,9}([_+][0-9]+)?$", NULL)) {
        g_autofree char *only = g_strconcat("--jobs=", id, NULL);
        add_found(io, &(Search){{only, "--allusers"}, NULL, timeout}, G_MAXUINT, listing);
    } else if (query->ended && query->user) {
        g_autofree char *user = g_strconcat("--user=", query->user, NULL);
        g_autofree char *since = g_strdup_printf("--starttime=now-%d", ENDED_LATELY_SECONDS);
        add_found(io, &(Search){{user, since}, NULL, timeout}, ENDED_LATELY_JOBS, listing);
    }
}

/* Before 24.05 the history does not keep the file's name. */
char *slurm_history_output_path(Io *io, const char *job, JobStream stream)
{
    g_autofree char *only = g_strconcat("--jobs=", job, NULL);
    g_autoptr(Listing) found =
        fetch(io, &(Search){{only, "--allusers"}, stream == STREAM_ERROR ? "StdErr" : "StdOut"});
    if (!found && stream == STREAM_OUTPUT)
        found = fetch(io, &(Search){{only, "--allusers"}, ""});
    for (guint i = 0; found && i < found->jobs->len; i++) {
        const JobInfo *each = &g_array_index(found->jobs, JobInfo, i);
        if (g_str_equal(each->id, job) && each->output_path && io->has_path(io, each->output_path))
            return g_strdup(each->output_path);
    }
    return NULL;
}
