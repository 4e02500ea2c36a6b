#include "backend/monitor/monitor.h"

#include "backend/monitor/agent_pool.h"
#include "backend/monitor/find_job.h"
#include "backend/monitor/launches.h"
#include "backend/monitor/nccl_poller.h"
#include "backend/monitor/planner.h"
#include "backend/monitor/pollers.h"
#include "backend/monitor/profiling.h"
#include "backend/monitor/questions.h"
#include "backend/monitor/rank_changes.h"
#include "backend/monitor/usage_watch.h"
#include "backend/monitor/verdicts.h"
#include "backend/protocol/protocol.h"
#include "backend/system/named_hosts.h"
#include "rmgr/base/error.h"

#include <pwd.h>
#include <unistd.h>

enum {
    TICK_MS = 500,
};

struct Monitor {
    MonitorContext context;
    GPtrArray *listeners;
    GHashTable *works; /* work under way -> its GDestroyNotify */

    /* Each uses only those before it. All are NULL in a frozen monitor. */
    Pollers *pollers;
    Launches *launches;
    RankChanges *rank_changes;
    Verdicts *verdicts;
    AgentPool *agents;
    NcclPoller *nccl;
    Planner *planner;
    UsageWatch *usage;
    Profiling *profiling;

    guint output_questions; /* under way */
    gboolean replan_due;
    guint flush_source;
    guint tick_source;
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
        rank_changes_emit(monitor->rank_changes, agent_pool_wanted_count(monitor->agents));
        launches_update_jobs(monitor->launches, agent_pool_heard_at(monitor->agents));
        if (monitor->replan_due)
            planner_apply(monitor->planner);
        monitor->replan_due = FALSE;
        planner_end_window(monitor->planner);
        verdicts_judge(monitor->verdicts);
        profiling_tick(monitor->profiling);
        usage_watch_tick(monitor->usage);
    }
    monitor->flush_source = 0;
    notify(monitor, NULL);
    return G_SOURCE_REMOVE;
}

static void on_changed(gboolean replan, gpointer data)
{
    Monitor *monitor = data;
    monitor->replan_due |= replan;
    if (!monitor->flush_source)
        monitor->flush_source = g_idle_add_full(G_PRIORITY_DEFAULT, flush, monitor, NULL);
}

static void on_event(const Event *event, gpointer monitor)
{
    notify(monitor, event);
}

static void on_scheduler_answered(gpointer monitor)
{
    launches_retry(((Monitor *)monitor)->launches);
}

static gboolean doubts_a_loss(const Job *job, gpointer monitor)
{
    return agent_pool_doubts_a_loss(((const Monitor *)monitor)->agents, job);
}

static gboolean tick(gpointer data)
{
    Monitor *monitor = data;
    pollers_tick(monitor->pollers);
    agent_pool_tick(monitor->agents);
    if (planner_pace_is_stale(monitor->planner))
        context_replan(&monitor->context);
    if (rank_changes_waiting(monitor->rank_changes))
        context_touch(&monitor->context);
    verdicts_judge(monitor->verdicts);
    profiling_tick(monitor->profiling);
    usage_watch_tick(monitor->usage);
    g_autoptr(GList) judged = verdicts_steps(monitor->verdicts);
    nccl_poller_tick(monitor->nccl, judged);
    return G_SOURCE_CONTINUE;
}

Monitor *monitor_new_frozen(const Settings *settings, Model *model)
{
    Monitor *monitor = g_new0(Monitor, 1);
    monitor->context = (MonitorContext){.settings = settings,
                                        .model = model,
                                        .named_hosts = g_ptr_array_new(),
                                        .ending = g_cancellable_new(),
                                        .listener = {on_changed, on_event, monitor}};
    monitor->listeners = g_ptr_array_new();
    monitor->works = g_hash_table_new(NULL, NULL);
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

static void add_parts(Monitor *monitor)
{
    const MonitorContext *context = &monitor->context;
    monitor->pollers = pollers_new(context, on_scheduler_answered, monitor);
    monitor->launches = launches_new(context, monitor->pollers);
    monitor->rank_changes = rank_changes_new(context, monitor->pollers);
    monitor->verdicts = verdicts_new(context, doubts_a_loss, monitor);
    const ReportUsers users = {monitor->launches, monitor->rank_changes, monitor->verdicts};
    monitor->agents = agent_pool_new(context, monitor->pollers, &users);
    monitor->nccl = nccl_poller_new(context, monitor->agents);
    monitor->planner = planner_new(context, monitor->launches, monitor->verdicts, monitor->agents);
    monitor->usage = usage_watch_new(context, monitor->agents);
    monitor->profiling = profiling_new(context, monitor->agents);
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
    MonitorContext *context = &monitor->context;
    context->uid = uid;
    context->interest = *interest;
    context->everyone = settings->all_users;
    context->active_at = model_now(model);
    context->here = model_host(model, model->host);
    const Scheduler *only = settings->rmgr ? scheduler_find(settings->rmgr) : NULL;
    if (only && only->one_host && named->len) {
        model_set_problem(
            model, "hosts",
            "they are not looked at, as this --rmgr lists only this host's processes: leave it out");
        g_array_set_size(named, 0);
    }
    for (guint i = 0; i < named->len; i++)
        g_ptr_array_add(context->named_hosts, context_host(context, g_array_index(named, NodeInfo, i).name));
    add_parts(monitor);
    pollers_start(monitor->pollers);
    monitor->tick_source = g_timeout_add(TICK_MS, tick, monitor);
    context_replan(context);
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
    g_cancellable_cancel(monitor->context.ending);
    g_autoptr(GList) works = g_hash_table_get_keys(monitor->works);
    for (const GList *work = works; work; work = work->next)
        monitor_finish_work(monitor, work->data);
    g_hash_table_unref(monitor->works);
    g_clear_pointer(&monitor->profiling, profiling_free);
    g_clear_pointer(&monitor->usage, usage_watch_free);
    g_clear_pointer(&monitor->planner, planner_free);
    g_clear_pointer(&monitor->nccl, nccl_poller_free);
    g_clear_pointer(&monitor->agents, agent_pool_free);
    g_clear_pointer(&monitor->verdicts, verdicts_free);
    g_clear_pointer(&monitor->rank_changes, rank_changes_free);
    g_clear_pointer(&monitor->launches, launches_free);
    g_clear_pointer(&monitor->pollers, pollers_free);
    g_clear_handle_id(&monitor->flush_source, g_source_remove);
    g_clear_handle_id(&monitor->tick_source, g_source_remove);
    g_object_unref(monitor->context.ending);
    g_ptr_array_unref(monitor->context.named_hosts);
    g_ptr_array_unref(monitor->listeners);
    model_free(monitor->context.model);
    g_free(monitor);
}

Model *monitor_model(const Monitor *monitor)
{
    return monitor->context.model;
}

const Settings *monitor_settings(const Monitor *monitor)
{
    return monitor->context.settings;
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
    if (monitor->planner)
        planner_leave_focus(monitor->planner, interest);
    monitor->context.interest = *interest;
    on_changed(TRUE, monitor);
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
    const Job *focus = monitor->context.interest.job;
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
    monitor->context.paused = paused;
    context_replan(&monitor->context);
}

void monitor_note_activity(Monitor *monitor)
{
    monitor->context.active_at = model_now(monitor->context.model);
}

gboolean monitor_unattended(const Monitor *monitor, double seconds)
{
    return context_unattended(&monitor->context, seconds);
}

double monitor_nodes_heard_at(const Monitor *monitor)
{
    return monitor->agents ? agent_pool_heard_at(monitor->agents) : 0;
}

double monitor_scheduler_heard_at(const Monitor *monitor)
{
    return monitor->pollers ? pollers_heard_at(monitor->pollers) : 0;
}

Job *monitor_find_job(Monitor *monitor, const char *typed, char **step, GError **error)
{
    return find_job(&(JobFinder){&monitor->context, monitor->pollers, monitor->launches}, typed, step, error);
}

GPtrArray *monitor_find_array(const Monitor *monitor, const char *typed)
{
    return find_array(monitor->context.model, typed);
}

void monitor_name_job(Monitor *monitor, const char *typed)
{
    g_autofree char *id = g_strstrip(g_strndup(typed, strcspn(typed, ".")));
    monitor->context.named = g_intern_string(id);
}

gboolean monitor_widen(Monitor *monitor, const char *typed)
{
    const char *sought = g_intern_string(typed);
    if (!monitor->pollers || monitor->context.sought == sought || !pollers_can_ask_soon(monitor->pollers))
        return FALSE;
    monitor->context.everyone = TRUE;
    monitor->context.sought = sought;
    return TRUE;
}

Job *monitor_enclosing_job(const Monitor *monitor)
{
    return monitor->pollers ? pollers_enclosing_job(monitor->pollers) : NULL;
}

gboolean monitor_may_inspect(const Monitor *monitor, const Job *job, GError **error)
{
    return context_may_inspect(&monitor->context, job, error);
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

void monitor_fetch_variables(Monitor *monitor, const GPtrArray *ranks, gboolean all_threads)
{
    g_autoptr(GHashTable) requests = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)request_free);
    for (guint i = 0; monitor->agents && i < ranks->len; i++) {
        Rank *rank = ranks->pdata[i];
        g_clear_pointer(&rank->variables, rank_variables_free);
        if (!g_hash_table_contains(requests, rank->host))
            g_hash_table_insert(requests, rank->host, request_new(REQUEST_VARIABLES, NULL));
        Request *request = g_hash_table_lookup(requests, rank->host);
        const ProcessId process = {rank->pid, rank->start_time};
        g_array_append_val(request->processes, process);
        request->all_threads = all_threads;
    }
    GHashTableIter each;
    gpointer host = NULL;
    gpointer request = NULL;
    for (g_hash_table_iter_init(&each, requests); g_hash_table_iter_next(&each, &host, &request);)
        agent_pool_send(monitor->agents, host, request);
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

static char **path_of(Job *job, JobStream stream)
{
    return stream == STREAM_ERROR ? &job->info.error_path : &job->info.output_path;
}

static void on_output_path(Job *job, JobStream stream, const char *path, gpointer data)
{
    Monitor *monitor = data;
    if (!*path_of(job, stream))
        *path_of(job, stream) = g_strdup(path);
    monitor->output_questions--;
    context_touch(&monitor->context);
}

static void fetch_path(Monitor *monitor, Job *job, JobStream stream)
{
    const Scheduler *scheduler = monitor->pollers ? pollers_scheduler(monitor->pollers, job->universe) : NULL;
    if (*path_of(job, stream) || !scheduler || !scheduler->output_path)
        return;
    monitor->output_questions++;
    ask_output_path(&monitor->context, scheduler, job, stream, on_output_path, monitor);
}

void monitor_fetch_output_path(Monitor *monitor, Job *job)
{
    fetch_path(monitor, job, STREAM_OUTPUT);
}

void monitor_fetch_error_path(Monitor *monitor, Job *job)
{
    fetch_path(monitor, job, STREAM_ERROR);
}

gboolean monitor_fetching_output_paths(const Monitor *monitor)
{
    return monitor->output_questions > 0;
}

void monitor_touch(Monitor *monitor)
{
    context_touch(&monitor->context);
}

void monitor_emit(Monitor *monitor, const Event *event)
{
    context_emit(&monitor->context, event);
}

AgentPool *monitor_agents(const Monitor *monitor)
{
    return monitor->agents;
}

Pollers *monitor_pollers(const Monitor *monitor)
{
    return monitor->pollers;
}

GCancellable *monitor_ending(const Monitor *monitor)
{
    return monitor->context.ending;
}

Verdict *monitor_judge(const Monitor *monitor, const Step *step)
{
    return verdicts_judge_step(&monitor->context, step);
}
