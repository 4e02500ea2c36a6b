#include "backend/monitor/context.h"

#include "rmgr/base/error.h"

#include <unistd.h>

void context_touch(const MonitorContext *context)
{
    context->listener.changed(FALSE, context->listener.data);
}

void context_replan(const MonitorContext *context)
{
    context->model->revision++;
    context->listener.changed(TRUE, context->listener.data);
}

void context_emit(const MonitorContext *context, const Event *event)
{
    context->listener.event(model_add_event(context->model, event), context->listener.data);
    context_touch(context);
}

void context_job_moved(const MonitorContext *context, Job *job, const char *from, JobState to)
{
    job->info.state = to;
    if (job_state_ended(to) && !job->info.ended_at)
        job->info.ended_at = model_wall_time(context->model);
    const gboolean explained = !job_state_has_processes(to);
    context_emit(context, &(Event){.kind = EVENT_JOB,
                                   .job = job->info.id,
                                   .from = from,
                                   .to = job_state_name(to),
                                   .detail = explained ? job->info.reason : NULL});
    context_replan(context);
}

const char *context_user(const MonitorContext *context)
{
    return context->settings->user ? context->settings->user : context->model->user;
}

Host *context_host(const MonitorContext *context, const char *name)
{
    const gboolean loopback = g_str_has_prefix(name, "127.") || g_ascii_strcasecmp(name, "localhost") == 0;
    return loopback ? context->here : model_host(context->model, name);
}

gboolean context_unattended(const MonitorContext *context, double seconds)
{
    return model_now(context->model) - context->active_at > seconds;
}

gboolean context_may_inspect(const MonitorContext *context, const Job *job, GError **error)
{
    const char *owner = job->info.user;
    return !owner || context->model->saved_at || strcmp(owner, context->model->user) == 0 || geteuid() == 0 ||
           fail(error, RANKTOP_ERROR_DENIED,
                "permission denied: job %s belongs to %s; only they or root can reach its ranks (sudo -u %s)",
                job->info.id, owner, owner);
}
