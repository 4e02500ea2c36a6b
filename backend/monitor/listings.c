#include "backend/monitor/listings.h"

static void replace(char **text, const char *value)
{
    g_free(*text);
    *text = g_strdup(value);
}

/* A job that goes back to the queue starts afresh, perhaps elsewhere and with the same step numbers. */
static void forget_run(Job *job)
{
    for (guint i = 0; i < job->steps->len; i++) {
        Step *step = job->steps->pdata[i];
        g_clear_pointer(&step->key, g_free);
        for (guint number = 0; number < step->ranks->len; number++)
            if (step_rank(step, number) && rank_state(step_rank(step, number)) == RANK_UNKNOWN)
                rank_set_look(step_rank(step, number), &(Look){.state = RANK_ABORTED});
    }
    job_forget_hosts(job);
    g_clear_pointer(&job->end_report, end_report_free);
}

static void move_job(const MonitorContext *context, Job *job, JobState from, JobState to)
{
    if (to == JOB_PENDING || to == JOB_HELD)
        forget_run(job);
    job->listed = TRUE;
    context_job_moved(context, job, from == JOB_UNKNOWN ? NULL : job_state_name(from), to);
}

static gboolean merge_job(const MonitorContext *context, Universe *universe, JobInfo *info, GHashTable *seen)
{
    Job *old = universe_find_job(universe, info->id);
    old = old && strcmp(old->info.id, info->id) == 0 ? old : NULL;
    if (old && g_hash_table_contains(seen, old))
        return FALSE;
    const JobState before = old ? old->info.state : JOB_UNKNOWN;
    const gboolean restarted = old && old->steps->len && job_state_has_processes(info->state) &&
                               g_strcmp0(old->info.nodes, info->nodes) != 0 &&
                               old->info.started_at != info->started_at;
    Job *job = universe_put_job(universe, info);
    g_hash_table_add(seen, job);
    if (restarted)
        forget_run(job);
    const gint64 began = model_wall_time(context->model) - (gint64)model_now(context->model);
    const gboolean is_history =
        !old && job_state_ended(job->info.state) && job->info.ended_at && job->info.ended_at < began;
    if (universe->heard_at == 0 || is_history)
        job->listed = !job_state_ended(job->info.state);
    else if (job->info.state != before)
        move_job(context, job, before, job->info.state);
    else if (!job_state_ended(before))
        job->listed = TRUE;
    return job->info.state != before;
}

static gboolean is_out_of_sight(const Job *job)
{
    const char *slash = strrchr(job->info.id, '/');
    g_autofree char *id = slash ? g_strndup(job->info.id, (gsize)(slash - job->info.id)) : NULL;
    const Job *outer = id ? universe_find_job(job->universe, id) : NULL;
    return outer && outer->info.silent && !job_state_ended(outer->info.state);
}

static gboolean end_unlisted_jobs(const MonitorContext *context, const Universe *universe, GHashTable *seen)
{
    gboolean changed = FALSE;
    for (guint i = 0; i < universe->jobs->len; i++) {
        Job *job = universe->jobs->pdata[i];
        if (!job->listed || job_state_ended(job->info.state) || g_hash_table_contains(seen, job) ||
            is_out_of_sight(job))
            continue;
        changed = TRUE;
        /* The row for an array's waiting tasks gets a new id whenever one of them starts. */
        job->listed = job->info.array_tasks == 0;
        replace(&job->info.native_state, NULL);
        replace(&job->info.reason, "left the queue; the scheduler does not say how");
        if (job->listed)
            move_job(context, job, job->info.state, JOB_TERMINATED);
    }
    return changed;
}

static void merge_step(const Universe *universe, const StepInfo *info)
{
    Job *job = universe_find_job(universe, info->job);
    for (guint i = 0; job && i < job->steps->len; i++)
        if (strcmp(((const Step *)job->steps->pdata[i])->id, info->id) == 0)
            return;
    if (!job)
        return;
    Step *step = job_add_step(job, info->id);
    step->name = g_strdup(info->name);
    step->size = info->size;
}

static void merge_node(const MonitorContext *context, Universe *universe, NodeInfo *info)
{
    Node *node = universe_node(universe, model_host(context->model, info->name));
    const NodeState before = node->info.state;
    node_info_clear(&node->info);
    node->info = *info;
    *info = (NodeInfo){0};
    if (before != NODE_UNKNOWN && before != node->info.state)
        context_emit(context, &(Event){.kind = EVENT_NODE,
                                       .node = node->info.name,
                                       .from = node_state_name(before),
                                       .to = node_state_name(node->info.state),
                                       .detail = node->info.reason});
}

gboolean listing_merge(const MonitorContext *context, Universe *universe, Listing *listing, GHashTable *newer)
{
    if (listing->name)
        replace(&universe->name, listing->name);
    if (listing->host)
        replace(&universe->host, listing->host);
    gboolean changed = FALSE;
    for (guint i = 0; i < listing->jobs->len; i++)
        changed |= merge_job(context, universe, &g_array_index(listing->jobs, JobInfo, i), newer);
    changed |= end_unlisted_jobs(context, universe, newer);
    g_hash_table_remove_all(newer);
    for (guint i = 0; i < listing->steps->len; i++)
        merge_step(universe, &g_array_index(listing->steps, StepInfo, i));
    for (guint i = 0; i < listing->nodes->len; i++)
        merge_node(context, universe, &g_array_index(listing->nodes, NodeInfo, i));
    context_replan(context);
    return changed;
}

Job *log_record_merge(const MonitorContext *context, Universe *universe, const LogRecord *record)
{
    Job *job = universe_find_job(universe, record->job);
    const gboolean wanted = context->everyone || g_strcmp0(record->user, context_user(context)) == 0;
    if (!job && wanted && record->state != JOB_UNKNOWN)
        job = universe_put_job(universe, &(JobInfo){.id = g_strdup(record->job),
                                                    .user = g_strdup(record->user),
                                                    .aliases = g_strdupv((char *[]){record->alias, NULL})});
    if (!job)
        return NULL;
    if (record->ends_if_waiting && (job->info.state == JOB_PENDING || job->info.state == JOB_HELD)) {
        replace(&job->info.native_state, record->native_state);
        replace(&job->info.reason, record->detail);
        move_job(context, job, job->info.state, JOB_ABORTED);
        return job;
    }
    if (record->state == JOB_UNKNOWN) {
        context_emit(context, &(Event){.kind = EVENT_ACTION,
                                       .job = job->info.id,
                                       .to = record->native_state ? record->native_state : "logged",
                                       .detail = record->detail});
        return NULL;
    }
    replace(&job->info.native_state, record->native_state);
    replace(&job->info.reason, job_state_has_processes(record->state) ? NULL : record->detail);
    if (record->nodes)
        replace(&job->info.nodes, record->nodes);
    if (record->state == JOB_RUNNING && job->info.state != JOB_SUSPENDED && job->info.state != JOB_RUNNING)
        job->info.started_at = model_wall_time(context->model);
    if (record->state != job->info.state)
        move_job(context, job, job->info.state, record->state);
    return job;
}
