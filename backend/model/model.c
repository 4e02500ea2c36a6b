#include "backend/model/model.h"

#include "backend/model/profile.h"
#include "rmgr/base/hostlist.h"

static void host_free(gpointer data)
{
    Host *host = data;
    g_free(host->name);
    g_free(host->reason);
    interned_set(&host->cores, NULL);
    interned_set(&host->perf_refusal, NULL);
    g_clear_pointer(&host->launch_loads, g_array_unref);
    gpus_free(host->gpus);
    interned_set(&host->addresses, NULL);
    g_free(host);
}

static void free_job(gpointer job)
{
    profile_free(((Job *)job)->profile);
    job_free(job);
}

static void node_free(gpointer node)
{
    node_info_clear(&((Node *)node)->info);
    g_free(node);
}

static void problem_free(gpointer data)
{
    Problem *problem = data;
    g_free(problem->source);
    g_free(problem->message);
    g_free(problem);
}

static void event_free(gpointer data)
{
    Event *event = data;
    const char *strings[] = {event->job,  event->step, event->ranks, event->node,
                             event->from, event->to,   event->detail};
    for (gsize i = 0; i < G_N_ELEMENTS(strings); i++)
        g_free((char *)strings[i]);
    g_free(event);
}

static void universe_free(gpointer data)
{
    Universe *universe = data;
    g_free(universe->name);
    g_free(universe->rmgr);
    g_free(universe->host);
    g_free(universe->user);
    g_free(universe->note);
    g_hash_table_unref(universe->jobs_by_id);
    g_hash_table_unref(universe->nodes_by_host);
    g_ptr_array_unref(universe->jobs);
    g_ptr_array_unref(universe->nodes);
    g_free(universe);
}

Model *model_new(const char *user, const char *host)
{
    Model *model = g_new0(Model, 1);
    model->user = g_strdup(user);
    model->host = g_strdup(host);
    model->universes = g_ptr_array_new_with_free_func(universe_free);
    model->hosts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, host_free);
    model->problems = g_ptr_array_new_with_free_func(problem_free);
    model->epoch = g_get_monotonic_time() - G_USEC_PER_SEC;
    return model;
}

void model_free(Model *model)
{
    if (!model)
        return;
    g_free(model->user);
    g_free(model->host);
    g_ptr_array_unref(model->universes);
    g_hash_table_unref(model->hosts);
    g_queue_clear_full(&model->events, event_free);
    g_ptr_array_unref(model->problems);
    g_free(model);
}

double model_now(const Model *model)
{
    return model->saved_at ? model->frozen_clock
                           : (double)(g_get_monotonic_time() - model->epoch) / G_USEC_PER_SEC;
}

gint64 model_wall_time(const Model *model)
{
    return model->saved_at ? model->saved_at : g_get_real_time() / G_USEC_PER_SEC;
}

Host *model_host(Model *model, const char *name)
{
    g_autofree char *key = host_key(name);
    Host *host = g_hash_table_lookup(model->hosts, key);
    if (!host) {
        host = g_new0(Host, 1);
        host->name = g_strdup(name);
        g_hash_table_insert(model->hosts, g_steal_pointer(&key), host);
    }
    return host;
}

Universe *model_add_universe(Model *model, const char *rmgr, const char *name)
{
    Universe *universe = g_new0(Universe, 1);
    universe->name = g_strdup(name);
    universe->rmgr = g_strdup(rmgr);
    universe->host = g_strdup(model->host);
    universe->user = g_strdup(model->user);
    universe->jobs = g_ptr_array_new_with_free_func(free_job);
    universe->nodes = g_ptr_array_new_with_free_func(node_free);
    universe->jobs_by_id = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    universe->nodes_by_host = g_hash_table_new(NULL, NULL);
    g_ptr_array_add(model->universes, universe);
    model->revision++;
    return universe;
}

const Event *model_add_event(Model *model, const Event *event)
{
    Event *copy = g_memdup2(event, sizeof *event);
    const char **strings[] = {&copy->job,  &copy->step, &copy->ranks, &copy->node,
                              &copy->from, &copy->to,   &copy->detail};
    for (gsize i = 0; i < G_N_ELEMENTS(strings); i++)
        *strings[i] = g_strdup(*strings[i]);
    if (!copy->time)
        copy->time = g_get_real_time();
    g_queue_push_tail(&model->events, copy);
    if (model->events.length > MODEL_EVENT_LIMIT)
        event_free(g_queue_pop_head(&model->events));
    return copy;
}

static gboolean has_source(gconstpointer problem, gconstpointer source)
{
    return strcmp(((const Problem *)problem)->source, source) == 0;
}

void model_set_problem(Model *model, const char *source, const char *message)
{
    guint index = 0;
    const gboolean known = g_ptr_array_find_with_equal_func(model->problems, source, has_source, &index);
    if (g_strcmp0(known ? ((const Problem *)model->problems->pdata[index])->message : NULL, message) == 0)
        return;
    if (known)
        g_ptr_array_remove_index(model->problems, index);
    model->revision++;
    if (message) {
        const Problem problem = {.source = g_strdup(source), .message = g_strdup(message)};
        g_ptr_array_add(model->problems, g_memdup2(&problem, sizeof problem));
    }
}

Job *universe_put_job(Universe *universe, JobInfo *info)
{
    Job *job = universe_find_job(universe, info->id);
    if (!job || strcmp(job->info.id, info->id) != 0) {
        job = job_new(universe);
        g_ptr_array_add(universe->jobs, job);
        g_hash_table_insert(universe->jobs_by_id, g_strdup(info->id), job);
    }
    /* What was learnt of one run's output does not hold for the next. */
    const gboolean another_run =
        job->info.started_at && info->started_at != job->info.started_at && !job_state_ended(info->state);
    if (!info->output_path && !another_run)
        info->output_path = g_steal_pointer(&job->info.output_path);
    if (!info->error_path && !another_run)
        info->error_path = g_steal_pointer(&job->info.error_path);
    job_info_clear(&job->info);
    job->info = *info;
    *info = (JobInfo){0};

    for (char **alias = job->info.aliases; alias && *alias; alias++) {
        const Job *holder = universe_find_job(universe, *alias);
        if (holder != job && (!holder || strcmp(holder->info.id, *alias) != 0))
            g_hash_table_insert(universe->jobs_by_id, g_strdup(*alias), job);
    }
    return job;
}

Job *universe_find_job(const Universe *universe, const char *id)
{
    return g_hash_table_lookup(universe->jobs_by_id, id);
}

Node *universe_node(Universe *universe, Host *host)
{
    Node *node = g_hash_table_lookup(universe->nodes_by_host, host);
    if (!node) {
        node = g_new0(Node, 1);
        node->host = host;
        node->info.name = g_strdup(host->name);
        g_ptr_array_add(universe->nodes, node);
        g_hash_table_insert(universe->nodes_by_host, host, node);
    }
    return node;
}

NodeState node_state(const Node *node)
{
    if (node->host->contact == CONTACT_LOST && node->info.state != NODE_DOWN)
        return NODE_UNREACHABLE;
    return node->host->contact == CONTACT_LIVE && node->info.state == NODE_UNKNOWN ? NODE_UP
                                                                                   : node->info.state;
}

const char *universe_state_name(UniverseState state)
{
    static const char *const names[] = {"unknown", "up", "down", "ended"};
    return names[state];
}

const char *event_kind_name(EventKind kind)
{
    static const char *const names[EVENT_KIND_COUNT] = {"job", "rank", "node", "verdict", "action"};
    return names[kind];
}

/* The length of the first few ranges. */
static gsize brief_length(const char *ranks)
{
    gsize length = strcspn(ranks, ",");
    for (guint count = 1; ranks[length] && count < RANKSET_BRIEF; count++)
        length += 1 + strcspn(ranks + length + 1, ",");
    return length;
}

/* It may have run for long between the two looks. */
static gboolean ends_after_start_up(const Event *event)
{
    return g_strcmp0(event->from, rank_state_name(RANK_INIT)) == 0 &&
           (g_strcmp0(event->to, rank_state_name(RANK_ABORTED)) == 0 ||
            g_strcmp0(event->to, rank_state_name(RANK_TERMINATED)) == 0);
}

char *event_describe(const Event *event)
{
    const gsize brief = event->ranks ? brief_length(event->ranks) : 0;
    GString *text = g_string_new(NULL);
    if (event->job)
        g_string_append_printf(text, "job %s ", event->job);
    if (event->step && strcmp(event->step, "0") != 0)
        g_string_append_printf(text, "step %s ", event->step);
    if (event->ranks && *event->ranks)
        g_string_append_printf(text, "rank%s %.*s%s ", strpbrk(event->ranks, ",-") ? "s" : "", (int)brief,
                               event->ranks, event->ranks[brief] ? ",..." : "");
    if (event->node)
        g_string_append_printf(text, "node %s ", event->node);
    if (ends_after_start_up(event))
        g_string_append_printf(text, "%s (last seen starting up)", event->to);
    else if (event->from)
        g_string_append_printf(text, "%s -> %s", event->from, event->to ? event->to : "");
    else
        g_string_append(text, event->to ? event->to : "");
    if (event->detail && *event->detail)
        g_string_append_printf(text, ": %s", event->detail);
    return g_string_free(text, FALSE);
}

gboolean event_concerns(const Event *event, const Job *job)
{
    return !event->job || strcmp(event->job, job->info.id) == 0;
}
