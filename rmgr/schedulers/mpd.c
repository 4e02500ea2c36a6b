/* MPD, the ring of daemons of MPICH2. It names every rank's host and pid itself. */
#include "rmgr/base/rankset.h"
#include "rmgr/schedulers/fields.h"

/* The lines of one process's block, in the order printed. */
static const char *const keys[] = {"jobid", "jobalias", "username", "host", "pid", "sid", "rank", "pgm"};
enum {
    KEY_JOB,
    KEY_ALIAS,
    KEY_USER,
    KEY_HOST,
    KEY_PID,
    KEY_SESSION,
    KEY_RANK,
    KEY_PROGRAM,
    KEY_COUNT
};

static gboolean present(Io *io)
{
    return io->has_program(io, "mpdlistjobs");
}

static void add_process(Listing *listing, GHashTable *places, const char *const *values)
{
    JobInfo *job = listing_job(listing, places, values[KEY_JOB]);
    if (!job->user) {
        g_autofree char *number = g_strndup(job->id, strcspn(job->id, "@"));
        job->name = g_path_get_basename(values[KEY_PROGRAM]);
        job->user = g_strdup(values[KEY_USER]);
        job->state = JOB_RUNNING;
        job_info_alias(job, number);
        job_info_alias(job, *values[KEY_ALIAS] ? values[KEY_ALIAS] : NULL);
    }
    if (field_count(values[KEY_RANK]) < RANK_LIMIT && field_count(values[KEY_PID]))
        job_info_place(job, field_count(values[KEY_RANK]), values[KEY_HOST],
                       (gint32)field_count(values[KEY_PID]));
}

static Listing *list(Io *io, const Query *query, GError **error)
{
    g_autoptr(CommandResult) result = io_run(io, &(CommandRequest){.argv = WORDS("mpdlistjobs")}, error);
    if (!result)
        return NULL;
    Listing *listing = listing_new();
    g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
    const char *values[KEY_COUNT] = {0};
    guint count = 0;
    for (char *text = result->out->str, *line; (line = next_line(&text));) {
        char *equals = strchr(line, '=');
        count = g_str_has_prefix(line, keys[KEY_JOB]) ? 0 : count;
        if (!equals || count == KEY_COUNT || !g_str_has_prefix(line, keys[count]))
            continue;
        values[count++] = g_strstrip(equals + 1);
        if (count == KEY_COUNT && query_wants(query, values[KEY_USER]))
            add_process(listing, places, values);
    }
    for (guint i = 0; i < listing->jobs->len; i++)
        job_info_span_placements(&g_array_index(listing->jobs, JobInfo, i));
    return listing;
}

static gboolean act(Io *io, const char *job, G_GNUC_UNUSED JobAction action, GError **error)
{
    return check_job_id(job, "^[0-9]+@[\\w.-]+$", error) && run_action(io, WORDS("mpdkilljob", job), error);
}

const Scheduler mpd_scheduler = {
    .name = "mpd",
    .summary = "MPICH2's MPD",
    .present = present,
    .list = list,
    .actions = 1 << ACTION_CANCEL,
    .act = act,
};
