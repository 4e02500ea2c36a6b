#include "backend/monitor/profiling.h"

#include "backend/judge/findings/job_usage.h"
#include "backend/model/profile.h"
#include "backend/protocol/protocol.h"

enum {
    RANKS_PER_SECOND = 2000, /* whose sums so far are taken in */
    PATIENCE_TIMEOUTS = 3,   /* for reading symbols, and for the last sums */
};

static const double SHORTEST_LIVE_PAUSE = 1;
static const double SHORTEST_PAUSE = 2.5; /* between sums that only guard against the job's end */

struct Profiling {
    const MonitorContext *context;
    AgentPool *agents;
    Job *job; /* whose profile this keeps, or NULL */
    guint round;
    char *keys;        /* of the launches in it */
    guint id;          /* of the request */
    GHashTable *owing; /* Host whose last sums have yet to come */
    gboolean stopped;  /* the agents have been told to */
    gboolean resumes;  /* because of a pause */
    double deadline;
};

Profiling *profiling_new(const MonitorContext *context, AgentPool *agents)
{
    const Profiling profiling = {context, agents, .owing = g_hash_table_new(NULL, NULL)};
    return g_memdup2(&profiling, sizeof profiling);
}

void profiling_free(Profiling *profiling)
{
    g_hash_table_unref(profiling->owing);
    g_free(profiling->keys);
    g_free(profiling);
}

static void on_sums(const Host *host, const Message *message, gpointer data)
{
    Profiling *profiling = data;
    const GPtrArray *steps = profiling->job->steps;
    if (!g_hash_table_contains(profiling->owing, host))
        return;
    for (guint i = 0; i < message->profiles->len; i++) {
        NodeProfile *part = message->profiles->pdata[i];
        for (guint j = 0; j < steps->len; j++)
            part->step =
                g_strcmp0(((Step *)steps->pdata[j])->key, part->key) == 0 ? steps->pdata[j] : part->step;
    }
    profile_put(profiling->job->profile, (Host *)host, message->profiles);
    if (!message->more)
        g_hash_table_remove(profiling->owing, host);
}

/* A line each. */
static char *wanted_keys(const Interest *interest)
{
    GString *keys = g_string_new(NULL);
    g_autoptr(GPtrArray) steps = job_live_steps(interest->job);
    for (guint i = 0; i < steps->len; i++) {
        const Step *step = steps->pdata[i];
        if (step->key && (!interest->profile.step || g_str_equal(step->id, interest->profile.step)))
            g_string_append_printf(keys, "%s%s", keys->len ? "\n" : "", step->key);
    }
    return g_string_free(keys, keys->len == 0);
}

static double patience(const Profiling *profiling)
{
    return PATIENCE_TIMEOUTS * profiling->context->settings->timeout;
}

static void stop(Profiling *profiling)
{
    if (profiling->stopped || profiling->job->profile->done)
        return;
    g_autoptr(Request) request = request_new(REQUEST_PROFILE, PROTOCOL_EVERYONE);
    agent_pool_broadcast(profiling->agents, request);
    profiling->stopped = TRUE;
    profiling->deadline =
        MIN(profiling->deadline, model_now(profiling->context->model) + patience(profiling));
}

static void drop(Profiling *profiling)
{
    stop(profiling);
    agent_pool_stop_awaiting(profiling->agents, profiling->id);
    g_hash_table_remove_all(profiling->owing);
    g_clear_pointer(&profiling->job->profile, profile_free);
    g_clear_pointer(&profiling->keys, g_free);
    profiling->job = NULL;
}

static void start(Profiling *profiling, const char *keys)
{
    const Interest *interest = &profiling->context->interest;
    Job *job = interest->job;
    const double now = model_now(profiling->context->model);
    const double pause = MAX(interest->profile.live ? SHORTEST_LIVE_PAUSE : SHORTEST_PAUSE,
                             (double)job_size(job) / RANKS_PER_SECOND);
    g_autoptr(Request) request = request_new(REQUEST_PROFILE, PROTOCOL_EVERYONE);
    request->id = agent_pool_next_id(profiling->agents);
    request->profile = (ProfileOrder){(guint)MAX(1000 * interest->profile.seconds, 1), (guint)(1000 * pause),
                                      g_strsplit(keys, "\n", -1)};
    *profiling = (Profiling){profiling->context,
                             profiling->agents,
                             job,
                             interest->profile.round,
                             g_strdup(keys),
                             request->id,
                             profiling->owing,
                             .deadline = now + interest->profile.seconds + patience(profiling)};
    job->profile = profile_new();
    job->profile->started_at = now;
    for (guint i = 0; i < job->hosts->len; i++)
        g_hash_table_add(profiling->owing, job->hosts->pdata[i]);
    agent_pool_await(profiling->agents, request->id, on_sums, profiling);
    agent_pool_broadcast(profiling->agents, request);
}

static gboolean is_lost(gpointer host, G_GNUC_UNUSED gpointer value, G_GNUC_UNUSED gpointer data)
{
    return ((const Host *)host)->contact != CONTACT_LIVE;
}

static void check_done(Profiling *profiling)
{
    Profile *profile = profiling->job->profile;
    g_hash_table_foreach_remove(profiling->owing, is_lost, NULL);
    if (profile->done ||
        (g_hash_table_size(profiling->owing) && model_now(profiling->context->model) < profiling->deadline))
        return;
    if (g_hash_table_size(profiling->owing))
        stop(profiling);
    profile->done = TRUE;
    context_touch(profiling->context);
}

void profiling_tick(Profiling *profiling)
{
    const MonitorContext *context = profiling->context;
    const Interest *interest = &context->interest;
    const gboolean wanted = interest->job && interest->profile.seconds > 0;
    g_autofree char *keys = wanted ? wanted_keys(interest) : NULL;
    /* A live profile goes on to the job's next step. */
    const gboolean outdated =
        keys && interest->profile.live && profiling->keys && !strstr(profiling->keys, keys);
    if (profiling->job &&
        (!wanted || profiling->job != interest->job || profiling->round != interest->profile.round ||
         outdated || (profiling->resumes && !context->paused)))
        drop(profiling);
    if (!profiling->job && keys && !context->paused && agent_pool_answered(profiling->agents))
        start(profiling, keys);
    if (!profiling->job)
        return;
    profiling->resumes |= context->paused;
    if (context->paused || interest->profile.cut_short)
        stop(profiling);
    check_done(profiling);
}
