#include "backend/monitor/find_job.h"

#include "backend/monitor/nesting.h"
#include "rmgr/base/error.h"

enum {
    CHOICES_SHOWN = 12,
};

typedef gboolean (*JobTest)(const Job *job, gconstpointer data);

static GPtrArray *jobs_where(const Model *model, JobTest test, gconstpointer data)
{
    GPtrArray *jobs = g_ptr_array_new();
    for (guint i = 0; i < model->universes->len; i++) {
        const Universe *universe = model->universes->pdata[i];
        for (guint j = 0; j < universe->jobs->len; j++) {
            Job *job = universe->jobs->pdata[j];
            if (job->listed && test(job, data))
                g_ptr_array_add(jobs, job);
        }
    }
    return jobs;
}

static gboolean is_shown(const Job *job, gconstpointer data)
{
    const MonitorContext *context = data;
    return context->model->saved_at || context->settings->all_users || !job->info.user ||
           strcmp(job->info.user, context_user(context)) == 0;
}

static gboolean is_running(const Job *job, gconstpointer context)
{
    const gboolean saved = ((const MonitorContext *)context)->model->saved_at != 0;
    return (saved || job_state_has_processes(job->info.state)) && !job->info.leader && is_shown(job, context);
}

/* PBS's array "4[].head" is also typed as "4[]" and "4". */
static gboolean is_task_of(const Job *job, gconstpointer typed)
{
    const char *array = job->info.array;
    return !job_state_ended(job->info.state) && array && g_str_has_prefix(array, typed) &&
           strchr("[.", array[strlen(typed)]);
}

static char *list_choices(const GPtrArray *jobs)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < MIN(jobs->len, CHOICES_SHOWN); i++) {
        const JobInfo *info = &((const Job *)jobs->pdata[i])->info;
        g_string_append_printf(text, "%s%s", i ? ", " : "", info->id);
        if (info->name)
            g_string_append_printf(text, " (%.24s)", info->name);
    }
    if (jobs->len > CHOICES_SHOWN)
        g_string_append_printf(text, " and %u more; see 'ranktop ps'", jobs->len - CHOICES_SHOWN);
    return g_string_free(text, FALSE);
}

/* A scheduler that is down must never look like an empty queue. */
static gboolean fail_if_down(const Model *model, GError **error)
{
    for (guint i = 0; i < model->universes->len; i++) {
        const Universe *universe = model->universes->pdata[i];
        if (universe->state == UNIVERSE_DOWN)
            return !fail(error, RANKTOP_ERROR_FAILED, "cannot list jobs: %s: %s", universe->rmgr,
                         universe->note);
    }
    return FALSE;
}

static Job *default_job(const JobFinder *finder, GError **error)
{
    Job *enclosing = finder->pollers ? pollers_enclosing_job(finder->pollers) : NULL;
    if (enclosing || fail_if_down(finder->context->model, error))
        return enclosing;
    g_autoptr(GPtrArray) running = jobs_where(finder->context->model, is_running, finder->context);
    if (running->len == 1)
        return running->pdata[0];
    g_autofree char *choices = list_choices(running);
    if (running->len)
        fail(error, RANKTOP_ERROR_USAGE, "several jobs are running; name one of %s", choices);
    else
        fail(error, RANKTOP_ERROR_USAGE, "%s has no running job: name one, or a process as pid:N",
             context_user(finder->context));
    return NULL;
}

static Job *job_with_id(const Model *model, const char *id)
{
    Job *found = NULL;
    for (guint i = 0; i < model->universes->len; i++) {
        Job *job = universe_find_job(model->universes->pdata[i], id);
        if (job && (!found || job_state_ended(found->info.state)))
            found = job;
    }
    return found;
}

static Job *process_job(const JobFinder *finder, const char *id, GError **error)
{
    const gboolean marked = g_str_has_prefix(id, "pid:");
    guint64 pid = 0;
    if (!finder->launches || (!marked && pollers_count(finder->pollers) > 0) ||
        !g_ascii_string_to_unsigned(marked ? id + strlen("pid:") : id, 10, 1, G_MAXINT32, &pid, NULL))
        return NULL;
    g_autofree char *canonical = g_strdup_printf("pid:%u", (guint)pid);
    Job *job = job_with_id(finder->context->model, canonical);
    return job ? job : launches_job_of_pid(finder->launches, (gint32)pid, error);
}

static gboolean holds_waiting_tasks(const Job *job, G_GNUC_UNUSED gconstpointer data)
{
    return job->info.array_tasks > 0 && !job_state_ended(job->info.state);
}

/* One task out of the row of those that wait. It is listed only once the scheduler lists it alone. */
static Job *waiting_task(const JobFinder *finder, const char *id)
{
    g_autoptr(GPtrArray) rows = jobs_where(finder->context->model, holds_waiting_tasks, NULL);
    for (guint i = 0; finder->pollers && i < rows->len; i++) {
        const Job *row = rows->pdata[i];
        const Scheduler *scheduler = pollers_scheduler(finder->pollers, row->universe);
        if (!scheduler || !scheduler->stands_for || !scheduler->stands_for(&row->info, id))
            continue;
        Job *task = universe_put_job(row->universe, &(JobInfo){.id = g_strdup(id),
                                                               .name = g_strdup(row->info.name),
                                                               .user = g_strdup(row->info.user),
                                                               .state = row->info.state,
                                                               .reason = g_strdup(row->info.reason)});
        task->listed = FALSE;
        return task;
    }
    return NULL;
}

static gboolean goes_by(const Job *job, gconstpointer id)
{
    return is_task_of(job, id) ||
           (!job_state_ended(job->info.state) && universe_find_job(job->universe, id) == job);
}

/* Two schedulers number their jobs each on its own. */
static gboolean fail_if_ambiguous(const Model *model, const char *id, GError **error)
{
    g_autoptr(GPtrArray) jobs = jobs_where(model, goes_by, id);
    const Job *first = jobs->len ? jobs->pdata[0] : NULL;
    const Job *last = jobs->len ? jobs->pdata[jobs->len - 1] : NULL;
    return first && first->universe != last->universe &&
           !fail(error, RANKTOP_ERROR_USAGE,
                 "'%s' could be job %s of %s or job %s of %s: add --rmgr %s or --rmgr %s", id, first->info.id,
                 first->universe->rmgr, last->info.id, last->universe->rmgr, first->universe->rmgr,
                 last->universe->rmgr);
}

static Job *named_job(const JobFinder *finder, const char *id, GError **error)
{
    if (fail_if_ambiguous(finder->context->model, id, error))
        return NULL;
    g_autoptr(GPtrArray) tasks = find_array(finder->context->model, id);
    if (tasks->len > 1) {
        g_autofree char *choices = list_choices(tasks);
        fail(error, RANKTOP_ERROR_USAGE, "%s is an array; name one of %s", id, choices);
        return NULL;
    }
    Job *job = tasks->len ? tasks->pdata[0] : job_with_id(finder->context->model, id);
    job = job ? job : waiting_task(finder, id);
    return job ? job : process_job(finder, id, error);
}

static char *tidy_id(const char *typed)
{
    char *id = g_strstrip(g_strdup(typed));
    if (g_ascii_strncasecmp(id, "pid:", strlen("pid:")) == 0) {
        for (char *at = id; *at != ':'; at++)
            *at = g_ascii_tolower(*at);
        g_strchug(id + strlen("pid:"));
    }
    if (g_str_has_suffix(id, "_*")) /* an array, as the dashboard shows it */
        id[strlen(id) - strlen("_*")] = '\0';
    return id;
}

Job *find_job(const JobFinder *finder, const char *typed, char **step, GError **error)
{
    *step = NULL;
    if (!typed)
        return default_job(finder, error);
    g_autofree char *id = tidy_id(typed);
    g_autoptr(GError) cause = NULL;
    Job *job = named_job(finder, id, &cause);
    char *dot = strrchr(id, '.');
    if (!job && !cause && dot && dot[1]) {
        *dot = '\0';
        job = named_job(finder, id, &cause);
        *step = job ? nesting_spell_step(dot + 1) : NULL;
    }
    if (cause)
        g_propagate_error(error, g_error_copy(cause));
    if (job || cause || fail_if_down(finder->context->model, error))
        return job;
    g_autoptr(GPtrArray) shown = jobs_where(finder->context->model, is_shown, finder->context);
    g_autofree char *choices = list_choices(shown);
    if (shown->len)
        fail(error, RANKTOP_ERROR_USAGE, "no job '%s': name one of %s, or a process as pid:N", typed,
             choices);
    else
        fail(error, RANKTOP_ERROR_USAGE,
             "no job '%s': %s has none that a scheduler still knows; name a process as pid:N", typed,
             context_user(finder->context));
    return NULL;
}

GPtrArray *find_array(const Model *model, const char *typed)
{
    g_autofree char *id = tidy_id(typed);
    return fail_if_ambiguous(model, id, NULL) ? g_ptr_array_new() : jobs_where(model, is_task_of, id);
}
