#include "backend/monitor/agent_pool.h"
#include "backend/monitor/launches.h"
#include "backend/monitor/planner.h"
#include "backend/monitor/pollers.h"
#include "backend/monitor/rank_changes.h"
#include "backend/monitor/verdicts.h"
#include "backend/protocol/protocol.h"
#include "backend/system/named_hosts.h"
#include "rmgr/base/error.h"

#include <pwd.h>
#include <unistd.h>

enum {
    TICK_MS = 500,
};

static void notify(Monitor *monitor, const Event *event)
{
    /* A listener may add or remove listeners. */
    g_autoptr(GPtrArray) listeners = g_ptr_array_copy(monitor->listeners, NULL, NULL);
    for (guint i = 0; i < listeners->len; i++) {
        const Listener *listener = listeners->pdata[i];
        if (!g_ptr_array_find(monitor->listeners, listener, NULL))
            continue;
        if (event && listener->event)
            listener->event(event, listener->data);
        else if (!event && listener->changed)
            listener->changed(listener->data);
    }
}

static gboolean flush(gpointer data)
{
    Monitor *monitor = data;
    if (monitor->agents) {
        rank_changes_emit(monitor->rank_changes);
        launches_update_jobs(monitor->launches);
        if (monitor->replan_due)
            planner_apply(monitor);
        monitor->replan_due = FALSE;
        verdicts_judge(monitor->verdicts);
    }
    monitor->flush_source = 0;
    notify(monitor, NULL);
    return G_SOURCE_REMOVE;
}

void monitor_touch(Monitor *monitor)
{
    if (!monitor->flush_source)
        monitor->flush_source = g_idle_add_full(G_PRIORITY_DEFAULT, flush, monitor, NULL);
}

void monitor_replan(Monitor *monitor)
{
    monitor->model->revision++;
    monitor->replan_due = TRUE;
    monitor_touch(monitor);
}

static gboolean tick(gpointer data)
{
    Monitor *monitor = data;
    pollers_tick(monitor->pollers);
    agent_pool_tick(monitor->agents);
    if (planner_pace_is_stale(monitor))
        monitor_replan(monitor);
    if (rank_changes_waiting(monitor->rank_changes))
        monitor_touch(monitor);
    verdicts_judge(monitor->verdicts);
    return G_SOURCE_CONTINUE;
}

Monitor *monitor_new_frozen(const Settings *settings, Model *model)
{
    Monitor *monitor = g_new0(Monitor, 1);
    monitor->settings = settings;
    monitor->model = model;
    monitor->named_hosts = g_ptr_array_new();
    monitor->listeners = g_ptr_array_new();
    monitor->works = g_hash_table_new(NULL, NULL);
    monitor->ending = g_cancellable_new();
    return monitor;
}

/* -1 for everyone, which only root can make use of. */
static gboolean find_uid(const Settings *settings, gint64 *uid, GError **error)
{
    const struct passwd *account = settings->user ? getpwnam(settings->user) : NULL;
    if (settings->user && !account)
        return fail(error, RANKTOP_ERROR_USAGE, "no user '%s': give a login name, or use --all-users",
                    settings->user);
    *uid = account ? account->pw_uid : geteuid();
    if (geteuid() == 0 && !account)
        *uid = -1;
    return TRUE;
}

Monitor *monitor_new(const Settings *settings, const Interest *interest, GError **error)
{
    gint64 uid = 0;
    if (!find_uid(settings, &uid, error))
        return NULL;
    g_autoptr(GArray) named = named_hosts_read(settings, error);
    if (!named)
        return NULL;

    Model *model = model_new(g_get_user_name(), g_get_host_name());
    Monitor *monitor = monitor_new_frozen(settings, model);
    monitor->uid = uid;
    monitor->interest = *interest;
    monitor->everyone = settings->all_users;
    monitor->active_at = model_now(model);
    monitor->here = model_host(model, model->host);
    for (guint i = 0; i < named->len; i++)
        g_ptr_array_add(monitor->named_hosts, monitor_host(monitor, g_array_index(named, NodeInfo, i).name));
    monitor->rank_changes = rank_changes_new(monitor);
    monitor->verdicts = verdicts_new(monitor);
    monitor->launches = launches_new(monitor);
    monitor->agents = agent_pool_new(monitor, uid);
    monitor->pollers = pollers_new(monitor);
    monitor->tick_source = g_timeout_add(TICK_MS, tick, monitor);
    monitor_replan(monitor);
    return monitor;
}

void monitor_begin_work(Monitor *monitor, gpointer work, GDestroyNotify destroy)
{
    g_hash_table_insert(monitor->works, work, (gpointer)destroy);
}

void monitor_finish_work(Monitor *monitor, gpointer work)
{
    const GDestroyNotify destroy = (GDestroyNotify)g_hash_table_lookup(monitor->works, work);
    if (g_hash_table_remove(monitor->works, work))
        destroy(work);
}

void monitor_free(Monitor *monitor)
{
    if (!monitor)
        return;
    g_cancellable_cancel(monitor->ending);
    g_autoptr(GList) works = g_hash_table_get_keys(monitor->works);
    for (const GList *work = works; work; work = work->next)
        monitor_finish_work(monitor, work->data);
    g_hash_table_unref(monitor->works);
    g_clear_pointer(&monitor->agents, agent_pool_free);
    g_clear_pointer(&monitor->pollers, pollers_free);
    g_clear_pointer(&monitor->launches, launches_free);
    g_clear_pointer(&monitor->verdicts, verdicts_free);
    g_clear_pointer(&monitor->rank_changes, rank_changes_free);
    g_clear_handle_id(&monitor->flush_source, g_source_remove);
    g_clear_handle_id(&monitor->tick_source, g_source_remove);
    g_object_unref(monitor->ending);
    g_ptr_array_unref(monitor->named_hosts);
    g_ptr_array_unref(monitor->listeners);
    model_free(monitor->model);
    g_free(monitor);
}

Model *monitor_model(const Monitor *monitor)
{
    return monitor->model;
}

const Settings *monitor_settings(const Monitor *monitor)
{
    return monitor->settings;
}

const char *monitor_user(const Monitor *monitor)
{
    return monitor->settings->user ? monitor->settings->user : monitor->model->user;
}

Host *monitor_host(Monitor *monitor, const char *name)
{
    const gboolean loopback = g_str_has_prefix(name, "127.") || g_ascii_strcasecmp(name, "localhost") == 0;
    return loopback ? monitor->here : model_host(monitor->model, name);
}

void monitor_add_listener(Monitor *monitor, const Listener *listener)
{
    g_ptr_array_add(monitor->listeners, (gpointer)listener);
}

void monitor_remove_listener(Monitor *monitor, const Listener *listener)
{
    g_ptr_array_remove(monitor->listeners, (gpointer)listener);
}

void monitor_set_interest(Monitor *monitor, const Interest *interest)
{
    if (monitor->interest.job) {
        monitor->left_job =
            !interest->job && monitor->interest.depth == DEPTH_LIFE ? monitor->interest.job : NULL;
        monitor->left_at = model_now(monitor->model);
    }
    monitor->interest = *interest;
    monitor->replan_due = TRUE;
    monitor_touch(monitor);
    if (monitor->pollers)
        pollers_tick(monitor->pollers);
}

gboolean monitor_jobs_known(const Monitor *monitor)
{
    return !monitor->agents || (pollers_answered(monitor->pollers) && monitor_local_jobs_known(monitor));
}

gboolean monitor_local_jobs_known(const Monitor *monitor)
{
    return !monitor->agents || !launches_waiting(monitor->launches);
}

gboolean monitor_owners_known(const Monitor *monitor)
{
    return !monitor->agents || launches_owners_known(monitor->launches);
}

gboolean monitor_settled(const Monitor *monitor)
{
    if (!monitor->agents)
        return TRUE;
    const Job *focus = monitor->interest.job;
    const gboolean needs_schedulers = !focus || pollers_scheduler(monitor->pollers, focus->universe);
    return !monitor->flush_source && !monitor->replan_due &&
           (!needs_schedulers || pollers_answered(monitor->pollers)) &&
           !launches_waiting(monitor->launches) && agent_pool_answered(monitor->agents);
}

void monitor_refresh(Monitor *monitor)
{
    if (!monitor->agents)
        return;
    pollers_hurry(monitor->pollers, NULL);
    agent_pool_ask_again(monitor->agents);
}

void monitor_set_paused(Monitor *monitor, gboolean paused)
{
    monitor->paused = paused;
    monitor_replan(monitor);
}

void monitor_note_activity(Monitor *monitor)
{
    monitor->active_at = model_now(monitor->model);
}

gboolean monitor_unattended(const Monitor *monitor, double seconds)
{
    return model_now(monitor->model) - monitor->active_at > seconds;
}

double monitor_nodes_heard_at(const Monitor *monitor)
{
    return monitor->agents ? agent_pool_heard_at(monitor->agents) : 0;
}

double monitor_scheduler_heard_at(const Monitor *monitor)
{
    return monitor->pollers ? pollers_heard_at(monitor->pollers) : 0;
}

void monitor_fetch_detail(Monitor *monitor, Rank *rank, gboolean reveal)
{
    if (!monitor->agents || rank_state_ended(rank->look.state))
        return;
    g_autoptr(Request) request = request_new(REQUEST_DETAIL, NULL);
    const ProcessId process = {rank->pid, rank->start_time};
    g_array_append_val(request->processes, process);
    request->reveal = reveal;
    agent_pool_send(monitor->agents, rank->host, request);
}

static void ask_all_agents(Monitor *monitor, RequestKind kind)
{
    g_autoptr(Request) request = request_new(kind, PROTOCOL_EVERYONE);
    if (monitor->agents)
        agent_pool_broadcast(monitor->agents, request);
}

void monitor_fetch_cores(Monitor *monitor)
{
    ask_all_agents(monitor, REQUEST_CORES);
}

void monitor_fetch_perf(Monitor *monitor)
{
    ask_all_agents(monitor, REQUEST_PERF);
}

void monitor_emit(Monitor *monitor, const Event *event)
{
    notify(monitor, model_add_event(monitor->model, event));
    monitor_touch(monitor);
}

void monitor_job_moved(Monitor *monitor, Job *job, const char *from, JobState to)
{
    job->info.state = to;
    if (job_state_ended(to) && !job->info.ended_at)
        job->info.ended_at = model_wall_time(monitor->model);
    const gboolean explained = !job_state_has_processes(to);
    monitor_emit(monitor, &(Event){.kind = EVENT_JOB,
                                   .job = job->info.id,
                                   .from = from,
                                   .to = job_state_name(to),
                                   .detail = explained ? job->info.reason : NULL});
    monitor_replan(monitor);
}
