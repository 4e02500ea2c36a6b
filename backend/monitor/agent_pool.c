#include "backend/monitor/agent_pool.h"

#include "backend/protocol/protocol.h"
#include "backend/transport/transport.h"
#include "rmgr/launchers/launcher.h"

enum {
    LINGER_SECONDS = 60, /* an agent outlives the interest in it, in case the user comes back */
    LONGEST_RETRY_SECONDS = 30,
    DOUBT_SECONDS = 5,      /* for the scheduler to say that a lost agent's job is over */
    SUSPENSION_SECONDS = 2, /* a longer gap between ticks means that ranktop itself was stopped */
};

typedef struct {
    Host *host;
    NodeRanks *node_ranks;
    const Job *route;
    Request *adoptions; /* or NULL */
    gboolean wanted;
    double wanted_at;

    gboolean open;
    char *address;      /* NULL until it has greeted */
    Decoder *decoder;   /* likewise */
    double owing_since; /* when it was sent a plan that it has not answered; else 0 */
    gboolean in_round;  /* it was live when the latest plan went out, and has yet to answer it */
    gboolean stalled;   /* it lives, but cannot report */
    double alive_at;
    double retry_at;
    guint failures;

    NodeState told;       /* what events have said of the host */
    double doubted_until; /* while its loss may just be its job's end, and is not told; else 0 */
} Agent;

typedef struct {
    AnswerHandler handler;
    gpointer data;
} Awaiter;

struct AgentPool {
    const MonitorContext *context;
    Pollers *pollers;
    ReportUsers users;
    Transport *transport;
    GPtrArray *agents;
    GHashTable *by_name;  /* Host.name -> Agent */
    GHashTable *awaiters; /* request id -> Awaiter */
    Request *plan;
    char *plan_line;
    gboolean adoptions_changed;
    guint wanted_count;
    guint round_left; /* agents that are `in_round` */
    guint request_ids;
    double heard_at;
    double beat_at;
    double ticked_at;
};

static double now(const AgentPool *pool)
{
    return model_now(pool->context->model);
}

static void tell_contact(AgentPool *pool, Agent *agent)
{
    const Host *host = agent->host;
    const NodeState from = agent->told;
    agent->told = host->contact == CONTACT_LIVE   ? NODE_UP
                  : host->contact == CONTACT_LOST ? NODE_UNREACHABLE
                                                  : NODE_UNKNOWN;
    agent->doubted_until = 0;
    if (agent->told != from && agent->told != NODE_UNKNOWN &&
        (agent->told == NODE_UNREACHABLE || from == NODE_UNREACHABLE))
        context_emit(pool->context, &(Event){.kind = EVENT_NODE,
                                             .node = host->name,
                                             .from = node_state_name(from),
                                             .to = node_state_name(agent->told),
                                             .detail = host->reason});
}

static void set_contact(AgentPool *pool, Agent *agent, Contact contact, const char *reason)
{
    if (agent->doubted_until > 0 && contact == CONTACT_LIVE)
        tell_contact(pool, agent);
    agent->host->contact = contact;
    g_free(agent->host->reason);
    agent->host->reason = g_strdup(reason);
    pool->context->model->revision++;
    context_touch(pool->context);
    if (agent->doubted_until == 0 || contact != CONTACT_LOST)
        tell_contact(pool, agent);
}

static void set_in_round(AgentPool *pool, Agent *agent, gboolean in_round)
{
    const gboolean was_last = agent->in_round && !in_round && pool->round_left == 1;
    pool->round_left += (guint)(in_round - agent->in_round);
    agent->in_round = in_round;
    if (was_last)
        verdicts_hurry(pool->users.verdicts);
}

/* `reason` is NULL when the agent is simply no longer wanted. */
static void close_agent(AgentPool *pool, Agent *agent, const char *reason)
{
    g_debug("%s: %s", agent->host->name, reason ? reason : "no longer needed");
    transport_close(pool->transport, agent->host->name);
    agent->open = agent->stalled = FALSE;
    agent->owing_since = 0;
    set_in_round(pool, agent, FALSE);
    g_clear_pointer(&agent->address, g_free);
    g_clear_pointer(&agent->decoder, decoder_free);
    agent->host->load = (NodeLoad){0};
    g_clear_pointer(&agent->host->launch_loads, g_array_unref);
    g_clear_pointer(&agent->host->gpus, gpus_free);
    agent->failures = reason ? agent->failures + 1 : 0;
    agent->retry_at =
        reason ? now(pool) + MIN((double)agent->failures * agent->failures, LONGEST_RETRY_SECONDS) : 0;
    /* An agent ends with its job where it runs inside it; the scheduler can tell that from a fault. */
    if (reason && agent->route && agent->host->contact == CONTACT_LIVE)
        pollers_expect_change(pool->pollers, agent->route->universe);
    node_ranks_lose(agent->node_ranks, reason != NULL);
    set_contact(pool, agent, reason ? CONTACT_LOST : CONTACT_NONE, reason);
}

static gboolean send_request(AgentPool *pool, const Agent *agent, Request *request)
{
    if (!agent || !agent->address)
        return FALSE;
    g_free(request->address);
    request->address = g_strdup(agent->address);
    request->id = ++pool->request_ids;
    g_autofree char *line = request_format(request);
    transport_send(pool->transport, agent->host->name, line);
    return TRUE;
}

static void on_ready(const char *host, const char *address, const char *way, gpointer data)
{
    AgentPool *pool = data;
    Agent *agent = g_hash_table_lookup(pool->by_name, host);
    g_debug("%s: agent started by way of %s", host, way);
    agent->address = g_strdup(address);
    agent->decoder = decoder_new(PROTOCOL_STACK_LIMIT);
    agent->host->way = way;
    if (agent->adoptions)
        send_request(pool, agent, agent->adoptions);
    agent->owing_since = agent->alive_at = now(pool);
    transport_send(pool->transport, host, pool->plan_line);
}

static gboolean take_report(AgentPool *pool, Agent *agent, Message *report)
{
    agent->host->heard_at = pool->heard_at = agent->alive_at;
    if (!node_ranks_apply(agent->node_ranks, report))
        return FALSE;
    agent->stalled = FALSE;
    if (agent->host->contact != CONTACT_LIVE)
        set_contact(pool, agent, CONTACT_LIVE, NULL);
    if (report->id == pool->plan->plan.serial && !report->more) {
        agent->owing_since = 0;
        agent->failures = 0;
        set_in_round(pool, agent, FALSE);
    }
    return TRUE;
}

static gboolean take_message(AgentPool *pool, Agent *agent, Message *message)
{
    const Awaiter *awaiter = NULL;
    switch (message->kind) {
    case MESSAGE_REPORT:
        return take_report(pool, agent, message);
    case MESSAGE_SIGNALLED:
    case MESSAGE_FILE:
    case MESSAGE_NCCL:
    case MESSAGE_PROFILE:
        awaiter = g_hash_table_lookup(pool->awaiters, GUINT_TO_POINTER(message->id));
        if (awaiter)
            awaiter->handler(agent->host, message, awaiter->data);
        break;
    case MESSAGE_DETAIL:
    case MESSAGE_VARIABLES:
        node_ranks_take_detail(agent->node_ranks, message);
        break;
    case MESSAGE_PROBLEM:
        model_set_problem(pool->context->model, agent->host->name, message->text);
        break;
    case MESSAGE_CORES:
        interned_set(&agent->host->cores, message->text);
        break;
    case MESSAGE_PERF:
        agent->host->perf_known = TRUE;
        interned_set(&agent->host->perf_refusal, message->text);
        break;
    case MESSAGE_LOAD:
        agent->host->load = message->load;
        agent->host->load.measured_at = agent->alive_at;
        g_clear_pointer(&agent->host->launch_loads, g_array_unref);
        agent->host->launch_loads = g_steal_pointer(&message->launch_loads);
        break;
    case MESSAGE_GPUS:
        gpus_free(agent->host->gpus);
        agent->host->gpus = g_steal_pointer(&message->gpus);
        pool->context->model->revision++;
        break;
    case MESSAGE_ADDRESSES:
        interned_set(&agent->host->addresses, message->text);
        break;
    case MESSAGE_BUSY:
        /* The agent is kept: another would only stall beside it. */
        if (message->text && !agent->stalled)
            set_contact(pool, agent, CONTACT_LOST, message->text);
        agent->stalled |= message->text != NULL;
        break;
    }
    return TRUE;
}

static void on_line(const char *host, const char *line, gsize length, gpointer data)
{
    AgentPool *pool = data;
    Agent *agent = g_hash_table_lookup(pool->by_name, host);
    g_autoptr(Message) message = message_parse(agent->decoder, line, length);
    agent->alive_at = now(pool);
    if (!message || !take_message(pool, agent, message)) {
        g_autofree char *reason = g_strdup_printf("its agent sent nonsense: %.60s", line);
        close_agent(pool, agent, reason);
    }
    context_touch(pool->context);
}

static void on_lost(const char *host, const char *reason, gpointer data)
{
    AgentPool *pool = data;
    Agent *agent = g_hash_table_lookup(pool->by_name, host);
    if (agent->route && agent->host->contact == CONTACT_LIVE)
        agent->doubted_until = now(pool) + DOUBT_SECONDS;
    close_agent(pool, agent, reason);
}

static void on_warning(const char *host, const char *message, gpointer data)
{
    AgentPool *pool = data;
    g_autofree char *source = g_strconcat("ssh to ", host, NULL);
    model_set_problem(pool->context->model, source, message);
    context_touch(pool->context);
}

static void agent_free(gpointer data)
{
    Agent *agent = data;
    node_ranks_free(agent->node_ranks);
    request_free(agent->adoptions);
    g_free(agent->address);
    decoder_free(agent->decoder);
    g_free(agent);
}

static GStrv variables_to_report(void)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (const Scheduler *const *scheduler = schedulers_all(); *scheduler; scheduler++)
        for (const char *const *name = (*scheduler)->variables; name && *name; name++)
            g_strv_builder_add(names, *name);
    for (const char *const *name = launchers_agreed_variables(); *name; name++)
        g_strv_builder_add(names, *name);
    return g_strv_builder_end(names);
}

AgentPool *agent_pool_new(const MonitorContext *context, Pollers *pollers, const ReportUsers *users)
{
    static const TransportEvents events = {on_ready, on_line, on_lost, on_warning};
    AgentPool *pool = g_new0(AgentPool, 1);
    *pool = (AgentPool){.context = context, .pollers = pollers, .users = *users};
    pool->transport = transport_new(context->settings, &events, pool);
    pool->agents = g_ptr_array_new_with_free_func(agent_free);
    pool->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    pool->awaiters = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    pool->plan = request_new(REQUEST_PLAN, PROTOCOL_EVERYONE);
    pool->plan->plan.uid = context->uid;
    g_strfreev(pool->plan->plan.variables);
    pool->plan->plan.variables = variables_to_report();
    pool->ticked_at = now(pool);
    return pool;
}

void agent_pool_free(AgentPool *pool)
{
    transport_free(pool->transport);
    g_ptr_array_unref(pool->agents);
    g_hash_table_unref(pool->by_name);
    g_hash_table_unref(pool->awaiters);
    request_free(pool->plan);
    g_free(pool->plan_line);
    g_free(pool);
}

static Agent *agent_of(AgentPool *pool, Host *host)
{
    Agent *agent = g_hash_table_lookup(pool->by_name, host->name);
    if (!agent) {
        agent = g_new0(Agent, 1);
        agent->host = host;
        agent->told = NODE_UNKNOWN;
        agent->node_ranks = node_ranks_new(pool->context, &pool->users, host);
        g_ptr_array_add(pool->agents, agent);
        g_hash_table_insert(pool->by_name, host->name, agent);
    }
    return agent;
}

void agent_pool_want_none(AgentPool *pool)
{
    const double time = now(pool);
    for (guint i = 0; i < pool->agents->len; i++) {
        Agent *agent = pool->agents->pdata[i];
        agent->wanted_at = agent->wanted ? time : agent->wanted_at;
        agent->wanted = FALSE;
    }
    pool->wanted_count = 0;
}

void agent_pool_want(AgentPool *pool, const GPtrArray *hosts, const Job *job)
{
    for (guint i = 0; i < hosts->len; i++) {
        Agent *agent = agent_of(pool, hosts->pdata[i]);
        if (agent->wanted)
            continue;
        agent->wanted = TRUE;
        agent->route = job;
        pool->wanted_count++;
    }
}

/* Hosts of one job are opened together, so that its scheduler can start them in one step. */
static void open_wanted(AgentPool *pool)
{
    const double time = now(pool);
    g_autoptr(GHashTable) by_job = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < pool->agents->len && !pool->context->paused; i++) {
        Agent *agent = pool->agents->pdata[i];
        if (!agent->wanted || agent->open || time < agent->retry_at)
            continue;
        if (!g_hash_table_contains(by_job, agent->route))
            g_hash_table_insert(by_job, (gpointer)agent->route, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(by_job, agent->route), agent->host->name);
        agent->open = TRUE;
        if (agent->host->contact == CONTACT_NONE)
            set_contact(pool, agent, CONTACT_CONNECTING, NULL);
    }
    GHashTableIter all;
    const Job *job = NULL;
    const GPtrArray *names = NULL;
    for (g_hash_table_iter_init(&all, by_job);
         g_hash_table_iter_next(&all, (gpointer *)&job, (gpointer *)&names);) {
        const Route route = {job ? pollers_scheduler(pool->pollers, job->universe) : NULL,
                             job ? &job->info : NULL};
        transport_open(pool->transport, names, route.scheduler ? &route : NULL);
    }
}

void agent_pool_broadcast(AgentPool *pool, const Request *request)
{
    g_autofree char *line = request_format(request);
    for (guint i = 0; i < pool->agents->len; i++) {
        const Agent *agent = pool->agents->pdata[i];
        if (agent->address)
            transport_send(pool->transport, agent->host->name, line);
    }
}

/* Under a new id each time, so that a shared stream does not drop a heartbeat as a repeat. */
static void broadcast_plan(AgentPool *pool)
{
    pool->plan->id++;
    g_free(pool->plan_line);
    pool->plan_line = request_format(pool->plan);
    pool->beat_at = now(pool);
    agent_pool_broadcast(pool, pool->plan);
}

static void publish_plan(AgentPool *pool)
{
    pool->plan->plan.serial++;
    broadcast_plan(pool);
    for (guint i = 0; i < pool->agents->len; i++) {
        Agent *agent = pool->agents->pdata[i];
        if (agent->address && agent->owing_since == 0)
            agent->owing_since = agent->alive_at = pool->beat_at;
        set_in_round(pool, agent, agent->host->contact == CONTACT_LIVE);
    }
}

guint agent_pool_set_plan(AgentPool *pool, Request *request)
{
    Plan *plan = &pool->plan->plan;
    GArray *old_watches = plan->watches;
    plan->watches = request->plan.watches;
    request->plan.watches = old_watches;
    plan->interval_ms = request->plan.interval_ms;

    for (guint i = 0; pool->adoptions_changed && i < pool->agents->len; i++) {
        const Agent *agent = pool->agents->pdata[i];
        if (agent->adoptions)
            send_request(pool, agent, agent->adoptions);
    }
    g_autofree char *line = request_format(pool->plan);
    if (pool->adoptions_changed || g_strcmp0(line, pool->plan_line) != 0)
        publish_plan(pool);
    pool->adoptions_changed = FALSE;
    open_wanted(pool);
    return plan->serial;
}

guint agent_pool_wanted_count(const AgentPool *pool)
{
    return pool->wanted_count;
}

guint agent_pool_interval_ms(const AgentPool *pool)
{
    return pool->plan->plan.interval_ms;
}

guint agent_pool_serial(const AgentPool *pool)
{
    return pool->plan->plan.serial;
}

void agent_pool_ask_again(AgentPool *pool)
{
    for (guint i = 0; i < pool->agents->len; i++)
        ((Agent *)pool->agents->pdata[i])->retry_at = 0;
    publish_plan(pool);
}

void agent_pool_begin_round(AgentPool *pool)
{
    publish_plan(pool);
}

void agent_pool_adopt(AgentPool *pool, Host *host, const Adoption *adoption)
{
    Agent *agent = agent_of(pool, host);
    if (!agent->adoptions)
        agent->adoptions = request_new(REQUEST_ADOPT, NULL);
    const Adoption copy = {g_strdup(adoption->key), adoption->rank, adoption->pid};
    g_array_append_val(agent->adoptions->adoptions, copy);
    pool->adoptions_changed = TRUE;
}

gboolean agent_pool_send(AgentPool *pool, Host *host, Request *request)
{
    return send_request(pool, g_hash_table_lookup(pool->by_name, host->name), request);
}

guint agent_pool_next_id(AgentPool *pool)
{
    return ++pool->request_ids;
}

void agent_pool_await(AgentPool *pool, guint id, AnswerHandler handler, gpointer data)
{
    const Awaiter awaiter = {handler, data};
    g_hash_table_insert(pool->awaiters, GUINT_TO_POINTER(id), g_memdup2(&awaiter, sizeof awaiter));
}

void agent_pool_stop_awaiting(AgentPool *pool, guint id)
{
    g_hash_table_remove(pool->awaiters, GUINT_TO_POINTER(id));
}

gboolean agent_pool_answered(const AgentPool *pool)
{
    const double overdue = now(pool) - pool->context->settings->timeout;
    for (guint i = pool->agents->len; i-- > 0;) {
        const Agent *agent = pool->agents->pdata[i];
        if (!agent->wanted || agent->host->contact == CONTACT_LOST)
            continue;
        if (agent->host->contact != CONTACT_LIVE || agent->owing_since > MAX(overdue, 0))
            return FALSE;
    }
    return TRUE;
}

double agent_pool_heard_at(const AgentPool *pool)
{
    return pool->heard_at;
}

gboolean agent_pool_doubts_a_loss(const AgentPool *pool, const Job *job)
{
    for (guint i = 0; i < job->hosts->len; i++) {
        const Agent *agent = g_hash_table_lookup(pool->by_name, ((const Host *)job->hosts->pdata[i])->name);
        if (agent && agent->doubted_until > 0)
            return TRUE;
    }
    return FALSE;
}

static void check_agent(AgentPool *pool, Agent *agent, double time)
{
    const double timeout = pool->context->settings->timeout;
    const double interval = agent_pool_interval_ms(pool) / 1000.0;
    const gboolean owes = agent->owing_since > 0;
    const gboolean silent =
        (owes || interval > 0) && time - agent->alive_at > timeout + (owes ? 0 : 1.5 * interval);
    const gboolean never_reported = owes && agent->host->contact != CONTACT_LIVE && !agent->stalled &&
                                    time - agent->owing_since > timeout;
    const gboolean job_goes_on =
        agent->wanted && (!agent->route || agent->route->info.state != JOB_FINALIZED);
    if (agent->doubted_until > 0 && time > agent->doubted_until && job_goes_on)
        tell_contact(pool, agent);
    if (!agent->wanted &&
        (agent->open ? time - agent->wanted_at > LINGER_SECONDS : agent->host->contact == CONTACT_LOST)) {
        close_agent(pool, agent, NULL);
    } else if (agent->address && (silent || never_reported)) {
        g_autofree char *reason = g_strdup_printf("its agent has not answered for %g s", timeout);
        close_agent(pool, agent, reason);
    }
}

void agent_pool_tick(AgentPool *pool)
{
    const double time = now(pool);
    const gboolean was_stopped = time - pool->ticked_at > SUSPENSION_SECONDS;
    pool->ticked_at = time;
    for (guint i = 0; i < pool->agents->len; i++) {
        Agent *agent = pool->agents->pdata[i];
        if (was_stopped)
            agent->alive_at = time;
        else
            check_agent(pool, agent, time);
    }
    if (!pool->plan_line)
        return;
    if (time - pool->beat_at > PROTOCOL_HEARTBEAT_SECONDS)
        broadcast_plan(pool);
    open_wanted(pool);
}
