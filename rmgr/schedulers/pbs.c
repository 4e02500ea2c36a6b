/* OpenPBS, PBS Pro and Torque. */
#include "rmgr/schedulers/pbs.h"

#include "rmgr/base/error.h"
#include "rmgr/base/hostlist.h"

enum {
    STATUS_FINISHED = 35,
    STATUS_UNKNOWN_JOB = 153,
    STATUS_INVALID_REQUEST = 156,
    LOOKUP_LIMIT = 1000, /* ended jobs asked about in one listing */
};

typedef enum {
    FLAVOUR_NONE,
    FLAVOUR_OPENPBS, /* and PBS Pro */
    FLAVOUR_TORQUE,
} Flavour;

/* Asks no server. The two give the same flags different meanings. */
static Flavour find_flavour(Io *io)
{
    g_autoptr(CommandResult) result =
        io->run(io, &(CommandRequest){.argv = WORDS("qstat", "--version")}, NULL);
    g_autofree char *said = result ? g_strconcat(result->out->str, result->err->str, NULL) : g_strdup("");
    if (strstr(said, "pbs_version"))
        return FLAVOUR_OPENPBS;
    return g_ascii_strncasecmp(said, "version:", strlen("version:")) == 0 ? FLAVOUR_TORQUE : FLAVOUR_NONE;
}

/* Grid Engine has a qstat too, and so do Slurm's wrappers, which would list each Slurm job a second time. */
static gboolean present(Io *io)
{
    if (!io->has_program(io, "qstat"))
        return FALSE;
    const gboolean complete = io->has_program(io, "qselect") && io->has_program(io, "pbsnodes");
    return complete || (!io->has_program(io, "squeue") && find_flavour(io) != FLAVOUR_NONE);
}

/* The number in a typed id, if the listing lacks it. What follows the dot would send qstat to that host. */
static char *unlisted_number(const Listing *listing, const char *typed)
{
    g_autofree char *number = g_strstrip(g_strndup(typed, strcspn(typed, ".")));
    g_autofree char *start = g_strconcat(number, ".", NULL);
    for (guint i = 0; i < listing->jobs->len; i++)
        if (g_str_has_prefix(g_array_index(listing->jobs, JobInfo, i).id, start))
            return NULL;
    return check_job_id(number, "^[0-9]+(\\[[0-9]*\\])?$", NULL) ? g_steal_pointer(&number) : NULL;
}

/* The ids of the user's finished jobs that changed lately, oldest first. */
static GStrv select_ended_lately(Io *io, const Query *query)
{
    g_autoptr(GDateTime) since =
        g_date_time_new_from_unix_local(g_get_real_time() / G_USEC_PER_SEC - ENDED_LATELY_SECONDS);
    g_autofree char *changed = g_date_time_format(since, "-tm.gt.%Y%m%d%H%M");
    const CommandRequest request = {.argv = WORDS("qselect", "-H", "-u", query->user, changed),
                                    .timeout = query_history_timeout(query)};
    g_autoptr(CommandResult) result = query->ended && query->user ? io_run(io, &request, NULL) : NULL;
    return split_words(result ? result->out->str : "", " \n");
}

/* OpenPBS drops a job from its listing as it ends. The whole history could hold weeks of jobs, and a site
 * may keep none, so only those that just went, or ended lately, are asked for and a refusal is no error. */
static void add_ended_jobs(Io *io, const Query *query, Listing *listing)
{
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; query->expected && i < listing->jobs->len; i++)
        g_hash_table_add(listed, g_array_index(listing->jobs, JobInfo, i).id);
    const char *argv[LOOKUP_LIMIT + 5] = {"qstat", "-x", "-f", "-w"};
    const char **ids = argv + 4;
    g_autofree char *sought = query->sought ? unlisted_number(listing, query->sought) : NULL;
    guint count = 0;
    if (sought)
        ids[count++] = sought;
    for (const char *const *id = query->expected; id && *id && count < LOOKUP_LIMIT; id++)
        if (g_ascii_isdigit(**id) && !g_hash_table_contains(listed, *id))
            ids[count++] = *id;
    g_auto(GStrv) lately = select_ended_lately(io, query);
    const guint most = MIN(count + ENDED_LATELY_JOBS, LOOKUP_LIMIT);
    for (guint i = g_strv_length(lately); i-- > 0 && count < most;)
        if (g_ascii_isdigit(*lately[i]))
            ids[count++] = lately[i];
    g_autoptr(CommandResult) result = count ? io->run(io, &(CommandRequest){.argv = argv}, NULL) : NULL;
    if (result)
        pbs_read_text(result->out->str, "Job Id:", pbs_add_job, listing);
}

/* With a user's name, qstat prints a table whatever else is asked. */
static void keep_wanted_jobs(const Query *query, Listing *listing)
{
    JobInfo *jobs = &g_array_index(listing->jobs, JobInfo, 0);
    guint kept = 0;
    for (guint i = 0; i < listing->jobs->len; i++) {
        JobInfo job = jobs[i];
        jobs[i] = (JobInfo){0};
        if (query_wants(query, job.user))
            jobs[kept++] = job;
        else
            job_info_clear(&job);
    }
    g_array_set_size(listing->jobs, kept);
}

static gboolean add_jobs(Io *io, const Query *query, Listing *listing, GError **error)
{
    const gboolean torque = find_flavour(io) == FLAVOUR_TORQUE;
    const CommandRequest request = {.argv = torque ? WORDS("qstat", "-x", "-t")
                                                   : WORDS("qstat", "-f", "-w", "-t"),
                                    .unset = WORDS("PBS_QSTAT_EXECONLY")};
    g_autoptr(CommandResult) result = io_run(io, &request, error);
    if (!result)
        return FALSE;
    if (torque) {
        pbs_read_xml(result->out->str, pbs_add_job, listing);
    } else {
        pbs_read_text(result->out->str, "Job Id:", pbs_add_job, listing);
        add_ended_jobs(io, query, listing);
    }
    if (listing->jobs->len)
        keep_wanted_jobs(query, listing);
    return TRUE;
}

static char *configured(Io *io, const char *key)
{
    const char *value = io->variable(io, key);
    if (value)
        return g_strdup(value);
    const char *chosen = io->variable(io, "PBS_CONF_FILE");
    g_autofree char *text = io_read_text(io, chosen ? chosen : "/etc/pbs.conf", NULL);
    return config_value(text, key);
}

static Listing *list(Io *io, const Query *query, GError **error)
{
    g_autoptr(Listing) listing = listing_new();
    const CommandRequest pbsnodes = {.argv = WORDS("pbsnodes", "-a")};
    g_autoptr(Call) call = query->nodes ? io_start(io, &pbsnodes) : NULL;
    if (!add_jobs(io, query, listing, error))
        return NULL;
    /* pbsnodes fails on a server that has no nodes, and some sites keep it from users. */
    g_autoptr(CommandResult) nodes = call ? call_finish(g_steal_pointer(&call), NULL) : NULL;
    if (nodes)
        pbs_read_text(nodes->out->str, "", pbs_add_node, listing);
    if (query->name && !listing->host)
        listing->host = configured(io, "PBS_SERVER");
    if (listing->host)
        listing->name = host_key(listing->host);
    return g_steal_pointer(&listing);
}

static gboolean follow(Io *io, LogCursor *cursor, GArray *records, GError **error)
{
    g_autofree char *home = cursor->path ? NULL : configured(io, "PBS_HOME");
    g_autofree char *folder = cursor->path
                                  ? g_path_get_dirname(cursor->path)
                                  : g_build_filename(home ? home : "/var/spool/torque", "server_logs", NULL);
    return pbs_follow(io, folder, cursor, records, error);
}

/* The server's name is spelt in full in one place and cut in another, so only the number counts. */
static char *job_of(GHashTable *variables)
{
    const char *id = g_hash_table_lookup(variables, "PBS_JOBID");
    return id && *id ? g_strndup(id, strcspn(id, ".")) : NULL;
}

static GArray *allocation(Io *io, GError **error)
{
    const char *path = io->variable(io, "PBS_NODEFILE");
    g_autofree char *text = path && *path ? io_read_text(io, path, error) : NULL;
    return text ? hostfile_parse(text, path, error) : NULL;
}

static gboolean act(Io *io, const char *job, JobAction action, GError **error)
{
    static const char *const programs[ACTION_COUNT] = {[ACTION_CANCEL] = "qdel",
                                                       [ACTION_HOLD] = "qhold",
                                                       [ACTION_RELEASE] = "qrls",
                                                       [ACTION_REQUEUE] = "qrerun"};
    if (!check_job_id(job, "^[0-9][][\\w.@-]*$", error))
        return FALSE;
    g_autoptr(CommandResult) result =
        io->run(io, &(CommandRequest){.argv = WORDS(programs[action], job)}, error);
    if (!result)
        return FALSE;
    if (result->status == STATUS_FINISHED || result->status == STATUS_UNKNOWN_JOB)
        return fail(error, RANKTOP_ERROR_GONE, "job %s has already ended", job);
    const char *index = strchr(job, '[');
    if (result->status == STATUS_INVALID_REQUEST && index && g_ascii_isdigit(index[1]) &&
        (action == ACTION_HOLD || action == ACTION_RELEASE))
        return fail(error, RANKTOP_ERROR_FAILED, "PBS can %s only a whole array: choose all of %.*s[]",
                    job_action_name(action), (int)(index - job), job);
    return result->status == 0 || command_fail(programs[action], result, error);
}

/* The server lists those who have privileges as "operators = ann@host,bob@*". */
static gboolean may_act(Io *io, const char *user, G_GNUC_UNUSED const char *job, JobAction action,
                        GError **error)
{
    if (action != ACTION_REQUEUE || g_str_equal(user, "root"))
        return TRUE;
    g_autoptr(CommandResult) server = io_run(io, &(CommandRequest){.argv = WORDS("qstat", "-B", "-f")}, NULL);
    if (server)
        g_string_replace(server->out, "\n\t", "", 0);
    g_autofree char *name = g_regex_escape_string(user, -1);
    g_autofree char *pattern = g_strdup_printf("^ *(operators|managers) = (.*, *)?%s@", name);
    return (server && g_regex_match_simple(pattern, server->out->str, G_REGEX_MULTILINE | G_REGEX_RAW, 0)) ||
           fail(error, RANKTOP_ERROR_DENIED,
                "qrerun needs an operator of the PBS server, and %s is not listed as one", user);
}

static GPtrArray *submit_command(Io *io, const Submission *submission, G_GNUC_UNUSED GError **error)
{
    return pbs_submit_command(submission, find_flavour(io) == FLAVOUR_TORQUE);
}

const Scheduler pbs_scheduler = {
    .name = "pbs",
    .summary = "OpenPBS, PBS Pro or Torque",
    .present = present,
    .list = list,
    .variables = WORDS("PBS_JOBID"),
    .job_of = job_of,
    .allocation = allocation,
    .actions = ALL_ACTIONS,
    .acts_on_arrays = TRUE,
    .act = act,
    .may_act = may_act,
    .submit_command = submit_command,
    .follow = follow,
};
