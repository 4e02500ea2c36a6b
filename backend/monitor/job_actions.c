/* Cancelling, holding, releasing and requeueing. */
#include "backend/monitor/actions.h"
#include "backend/monitor/pollers.h"
#include "rmgr/base/error.h"

typedef struct {
    Monitor *monitor;
    Job *job;
    JobAction action;
    ActionDone done;
    gpointer data;
} Acting;

static const Scheduler *scheduler_for(const Monitor *monitor, const Job *job, JobAction action)
{
    const Scheduler *scheduler = pollers_scheduler(monitor_pollers(monitor), job->universe);
    return scheduler && scheduler->act && scheduler->actions & (1U << action) ? scheduler : NULL;
}

gboolean actions_cancel_needs_ranks(const Monitor *monitor, const Job *job)
{
    return !scheduler_for(monitor, job, ACTION_CANCEL);
}

guint actions_for_job(const Monitor *monitor, const Job *job)
{
    const JobState state = job->info.state;
    if (!monitor_agents(monitor) || job_state_ended(state))
        return 0;
    const JobAction fitting = state == JOB_PENDING ? ACTION_HOLD
                              : state == JOB_HELD  ? ACTION_RELEASE
                                                   : ACTION_REQUEUE;
    return 1U << ACTION_CANCEL | (scheduler_for(monitor, job, fitting) ? 1U << fitting : 0);
}

/* A job for the whole array, which no list shows; NULL unless `chosen` has all of its tasks that allow the
 * action. */
static Job *whole_array(const Monitor *monitor, const Job *task, GHashTable *chosen, JobAction action)
{
    Universe *universe = task->universe;
    guint tasks = 0;
    for (guint i = 0; i < universe->jobs->len; i++) {
        const Job *job = universe->jobs->pdata[i];
        if (!job->listed || g_strcmp0(job->info.array, task->info.array) != 0 ||
            !(actions_for_job(monitor, job) & (1U << action)))
            continue;
        if (!g_hash_table_contains(chosen, job))
            return NULL;
        tasks++;
    }
    if (tasks == 1 && action == ACTION_CANCEL)
        return NULL;
    Job *array = universe_put_job(universe, &(JobInfo){.id = g_strdup(task->info.array),
                                                       .name = g_strdup(task->info.name),
                                                       .user = g_strdup(task->info.user),
                                                       .state = task->info.state});
    array->listed = FALSE;
    return array;
}

GPtrArray *actions_join_arrays(const Monitor *monitor, const GPtrArray *jobs, JobAction action)
{
    g_autoptr(GHashTable) chosen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < jobs->len; i++)
        g_hash_table_add(chosen, jobs->pdata[i]);
    g_autoptr(GHashTable) arrays = g_hash_table_new(g_str_hash, g_str_equal); /* id -> Job, or NULL */
    GPtrArray *joined = g_ptr_array_new();
    for (guint i = 0; i < jobs->len; i++) {
        Job *job = jobs->pdata[i];
        const Scheduler *scheduler = scheduler_for(monitor, job, action);
        const gboolean joins =
            job->info.array && scheduler && scheduler->acts_on_arrays && action != ACTION_REQUEUE;
        const gboolean first = joins && !g_hash_table_contains(arrays, job->info.array);
        if (first)
            g_hash_table_insert(arrays, job->info.array, whole_array(monitor, job, chosen, action));
        Job *array = joins ? g_hash_table_lookup(arrays, job->info.array) : NULL;
        if (!array || first)
            g_ptr_array_add(joined, array ? array : job);
    }
    return joined;
}

static void on_acted(const GError *error, gpointer data)
{
    Acting *acting = data;
    Monitor *monitor = acting->monitor;
    monitor_emit(monitor, &(Event){.kind = EVENT_ACTION,
                                   .job = acting->job->info.id,
                                   .to = job_action_name(acting->action),
                                   .detail = error ? error->message : NULL});
    if (!error)
        pollers_follow_action(monitor_pollers(monitor), acting->job->universe);
    if (acting->done)
        acting->done(error, acting->data);
    monitor_finish_work(monitor, acting);
}

static void on_terminated(G_GNUC_UNUSED const GArray *targets, guint survivors, gpointer acting)
{
    g_autoptr(GError) error = NULL;
    if (survivors)
        fail(&error, RANKTOP_ERROR_FAILED, "%u rank%s not seen to end, even after KILL", survivors,
             survivors == 1 ? " was" : "s were");
    on_acted(error, acting);
}

static Acting *acting_new(const Acting *shape)
{
    Acting *acting = g_memdup2(shape, sizeof *shape);
    monitor_begin_work(acting->monitor, acting, g_free);
    return acting;
}

gboolean actions_end_ranks(Monitor *monitor, Job *job, ActionDone done, gpointer data, GError **error)
{
    g_autoptr(GArray) targets = targets_new();
    for (guint i = 0; i < job->steps->len; i++)
        targets_add_step(targets, job->steps->pdata[i], NULL);
    if (targets->len == 0)
        return fail(error, RANKTOP_ERROR_FAILED, "cannot cancel job %s: none of its ranks is in sight",
                    job->info.id);
    return actions_terminate(monitor, targets, on_terminated,
                             acting_new(&(Acting){monitor, job, ACTION_CANCEL, done, data}), error);
}

gboolean actions_apply(Monitor *monitor, Job *job, JobAction action, ActionDone done, gpointer data,
                       GError **error)
{
    if (!actions_allowed(monitor, error))
        return FALSE;
    if (!(actions_for_job(monitor, job) & (1U << action)))
        return fail(error, RANKTOP_ERROR_FAILED, "cannot %s job %s: it is %s, under %s",
                    job_action_name(action), job->info.id, job_state_name(job->info.state),
                    job->universe->rmgr);
    if (!scheduler_for(monitor, job, action))
        return actions_end_ranks(monitor, job, done, data, error);
    pollers_act(monitor_pollers(monitor), job, action, on_acted,
                acting_new(&(Acting){monitor, job, action, done, data}));
    return TRUE;
}

gboolean actions_foresee(Monitor *monitor, const Job *job, JobAction action, ActionDone done, gpointer data)
{
    const Scheduler *scheduler = scheduler_for(monitor, job, action);
    if (!scheduler || !scheduler->may_act)
        return FALSE;
    pollers_ask_permission(monitor_pollers(monitor), job, action, done, data);
    return TRUE;
}
