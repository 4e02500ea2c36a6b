#include "backend/monitor/fleet.h"

#include "backend/monitor/ledger.h"
#include "backend/monitor/pollers.h"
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
    Ledger *ledger;
    const Job *route;
    Request *adoptions; /* or NULL */
    gboolean wanted;
    double wanted_at;

    gboolean open;
    char *address;      /* NULL until it has greeted */
    Decoder *decoder;   /* likewise */
    double owing_since; /* when it was sent a plan that it has not answered; else 0 */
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

struct Fleet {
    Monitor *monitor;
    Transport *transport;
    GPtrArray *agents;
    GHashTable *by_name;  /* Host.name -> Agent */
    GHashTable *awaiters; /* request id -> Awaiter */
    Request *plan;
    char *plan_line;
    gboolean adoptions_changed;
    guint wanted_count;
    guint request_ids;
    double heard_at;
    double beat_at;
    double ticked_at;
};

static double now(const Fleet *fleet)
{
    return model_now(fleet->monitor->model);
}

static void tell_contact(Fleet *fleet, Agent *agent)
{
    const Host *host = agent->host;
    const NodeState from = agent->told;
    agent->told = host->contact == CONTACT_LIVE   ? NODE_UP
                  : host->contact == CONTACT_LOST ? NODE_UNREACHABLE
                                                  : NODE_UNKNOWN;
    agent->doubted_until = 0;
    if (agent->told != from && agent->told != NODE_UNKNOWN &&
        (agent->told == NODE_UNREACHABLE || from == NODE_UNREACHABLE))
        monitor_emit(fleet->monitor, &(Event){.kind = EVENT_NODE,
                                              .node = host->name,
                                              .from = node_state_name(from),
                                              .to = node_state_name(agent->told),
                                              .detail = host->reason});
}

static void set_contact(Fleet *fleet, Agent *agent, Contact contact, const char *reason)
{
    if (agent->doubted_until > 0 && contact == CONTACT_LIVE)
        tell_contact(fleet, agent);
    agent->host->contact = contact;
    g_free(agent->host->reason);
    agent->host->reason = g_strdup(reason);
    fleet->monitor->model->revision++;
    monitor_touch(fleet->monitor);
    if (agent->doubted_until == 0 || contact != CONTACT_LOST)
        tell_contact(fleet, agent);
}

/* `reason` is NULL when the agent is simply no longer wanted. */
static void close_agent(Fleet *fleet, Agent *agent, const char *reason)
{
    g_debug("%s: %s", agent->host->name, reason ? reason : "no longer needed");
    transport_close(fleet->transport, agent->host->name);
    agent->open = agent->stalled = FALSE;
    agent->owing_since = 0;
    g_clear_pointer(&agent->address, g_free);
    g_clear_pointer(&agent->decoder, decoder_free);
    agent->failures = reason ? agent->failures + 1 : 0;
    agent->retry_at =
        reason ? now(fleet) + MIN((double)agent->failures * agent->failures, LONGEST_RETRY_SECONDS) : 0;
    /* An agent ends with its job where it runs inside it; the scheduler can tell that from a fault. */
    if (reason && agent->route && agent->host->contact == CONTACT_LIVE)
        pollers_expect_change(fleet->monitor->pollers, agent->route->universe);
    ledger_lose(agent->ledger, reason != NULL);
    set_contact(fleet, agent, reason ? CONTACT_LOST : CONTACT_NONE, reason);
}

static gboolean send_request(Fleet *fleet, const Agent *agent, Request *request)
{
    if (!agent || !agent->address)
        return FALSE;
    g_free(request->address);
    request->address = g_strdup(agent->address);
    request->id = ++fleet->request_ids;
    g_autofree char *line = request_format(request);
    transport_send(fleet->transport, agent->host->name, line);
    return TRUE;
}

static void on_ready(const char *host, const char *address, const char *way, gpointer data)
{
    Fleet *fleet = data;
    Agent *agent = g_hash_table_lookup(fleet->by_name, host);
    g_debug("%s: agent started by way of %s", host, way);
    agent->address = g_strdup(address);
    agent->decoder = decoder_new(PROTOCOL_STACK_LIMIT);
    agent->host->way = way;
    if (agent->adoptions)
        send_request(fleet, agent, agent->adoptions);
    agent->owing_since = agent->alive_at = now(fleet);
    transport_send(fleet->transport, host, fleet->plan_line);
}

static gboolean take_report(Fleet *fleet, Agent *agent, Message *report)
{
    agent->host->heard_at = fleet->heard_at = agent->alive_at;
    if (!ledger_apply(agent->ledger, report))
        return FALSE;
    agent->stalled = FALSE;
    if (agent->host->contact != CONTACT_LIVE)
        set_contact(fleet, agent, CONTACT_LIVE, NULL);
    if (report->id == fleet->plan->plan.serial && !report->more) {
        agent->owing_since = 0;
        agent->failures = 0;
    }
    return TRUE;
}

static gboolean take_message(Fleet *fleet, Agent *agent, Message *message)
{
    const Awaiter *awaiter = NULL;
    switch (message->kind) {
    case MESSAGE_REPORT:
        return take_report(fleet, agent, message);
    case MESSAGE_SIGNALLED:
        awaiter = g_hash_table_lookup(fleet->awaiters, GUINT_TO_POINTER(message->id));
        if (awaiter)
            awaiter->handler(agent->host, message, awaiter->data);
        break;
    case MESSAGE_DETAIL:
        ledger_take_detail(agent->ledger, message);
        break;
    case MESSAGE_PROBLEM:
        model_set_problem(fleet->monitor->model, agent->host->name, message->text);
        break;
    case MESSAGE_CORES:
        interned_set(&agent->host->cores, message->text);
        break;
    case MESSAGE_PERF:
        agent->host->perf_known = TRUE;
        interned_set(&agent->host->perf_refusal, message->text);
        break;
    case MESSAGE_BUSY:
        /* The agent is kept: another would only stall beside it. */
        if (message->text && !agent->stalled)
            set_contact(fleet, agent, CONTACT_LOST, message->text);
        agent->stalled |= message->text != NULL;
        break;
    }
    return TRUE;
}

static void on_line(const char *host, const char *line, gsize length, gpointer data)
{
    Fleet *fleet = data;
    Agent *agent = g_hash_table_lookup(fleet->by_name, host);
    g_autoptr(Message) message = message_parse(agent->decoder, line, length);
    agent->alive_at = now(fleet);
    if (!message || !take_message(fleet, agent, message)) {
        g_autofree char *reason = g_strdup_printf("its agent sent nonsense: %.60s", line);
        close_agent(fleet, agent, reason);
    }
    monitor_touch(fleet->monitor);
}

static void on_lost(const char *host, const char *reason, gpointer data)
{
    Fleet *fleet = data;
    Agent *agent = g_hash_table_lookup(fleet->by_name, host);
    if (agent->route && agent->host->contact == CONTACT_LIVE)
        agent->doubted_until = now(fleet) + DOUBT_SECONDS;
    close_agent(fleet, agent, reason);
}

static void on_warning(const char *host, const char *message, gpointer data)
{
    Fleet *fleet = data;
    g_autofree char *source = g_strconcat("ssh to ", host, NULL);
    model_set_problem(fleet->monitor->model, source, message);
    monitor_touch(fleet->monitor);
}

static void agent_free(gpointer data)
{
    Agent *agent = data;
    ledger_free(agent->ledger);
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

Fleet *fleet_new(Monitor *monitor, gint64 uid)
{
    static const TransportEvents events = {on_ready, on_line, on_lost, on_warning};
    Fleet *fleet = g_new0(Fleet, 1);
    fleet->monitor = monitor;
    fleet->transport = transport_new(monitor->settings, &events, fleet);
    fleet->agents = g_ptr_array_new_with_free_func(agent_free);
    fleet->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    fleet->awaiters = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    fleet->plan = request_new(REQUEST_PLAN, PROTOCOL_EVERYONE);
    fleet->plan->plan.uid = uid;
    g_strfreev(fleet->plan->plan.variables);
    fleet->plan->plan.variables = variables_to_report();
    fleet->ticked_at = now(fleet);
    return fleet;
}

void fleet_free(Fleet *fleet)
{
    transport_free(fleet->transport);
    g_ptr_array_unref(fleet->agents);
    g_hash_table_unref(fleet->by_name);
    g_hash_table_unref(fleet->awaiters);
    request_free(fleet->plan);
    g_free(fleet->plan_line);
    g_free(fleet);
}

static Agent *agent_of(Fleet *fleet, Host *host)
{
    Agent *agent = g_hash_table_lookup(fleet->by_name, host->name);
    if (!agent) {
        agent = g_new0(Agent, 1);
        agent->host = host;
        agent->told = NODE_UNKNOWN;
        agent->ledger = ledger_new(fleet->monitor, host);
        g_ptr_array_add(fleet->agents, agent);
        g_hash_table_insert(fleet->by_name, host->name, agent);
    }
    return agent;
}

void fleet_want_none(Fleet *fleet)
{
    const double time = now(fleet);
    for (guint i = 0; i < fleet->agents->len; i++) {
        Agent *agent = fleet->agents->pdata[i];
        agent->wanted_at = agent->wanted ? time : agent->wanted_at;
        agent->wanted = FALSE;
    }
    fleet->wanted_count = 0;
}

void fleet_want(Fleet *fleet, const GPtrArray *hosts, const Job *job)
{
    for (guint i = 0; i < hosts->len; i++) {
        Agent *agent = agent_of(fleet, hosts->pdata[i]);
        if (agent->wanted)
            continue;
        agent->wanted = TRUE;
        agent->route = job;
        fleet->wanted_count++;
    }
}

/* Hosts of one job are opened together, so that its scheduler can start them in one step. */
static void open_wanted(Fleet *fleet)
{
    const double time = now(fleet);
    g_autoptr(GHashTable) by_job = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < fleet->agents->len && !fleet->monitor->paused; i++) {
        Agent *agent = fleet->agents->pdata[i];
        if (!agent->wanted || agent->open || time < agent->retry_at)
            continue;
        if (!g_hash_table_contains(by_job, agent->route))
            g_hash_table_insert(by_job, (gpointer)agent->route, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(by_job, agent->route), agent->host->name);
        agent->open = TRUE;
        if (agent->host->contact == CONTACT_NONE)
            set_contact(fleet, agent, CONTACT_CONNECTING, NULL);
    }
    GHashTableIter all;
    const Job *job = NULL;
    const GPtrArray *names = NULL;
    for (g_hash_table_iter_init(&all, by_job);
         g_hash_table_iter_next(&all, (gpointer *)&job, (gpointer *)&names);) {
        const Route route = {job ? pollers_scheduler(fleet->monitor->pollers, job->universe) : NULL,
                             job ? &job->info : NULL};
        transport_open(fleet->transport, names, route.scheduler ? &route : NULL);
    }
}

void fleet_broadcast(Fleet *fleet, const Request *request)
{
    g_autofree char *line = request_format(request);
    for (guint i = 0; i < fleet->agents->len; i++) {
        const Agent *agent = fleet->agents->pdata[i];
        if (agent->address)
            transport_send(fleet->transport, agent->host->name, line);
    }
}

/* Under a new id each time, so that a shared stream does not drop a heartbeat as a repeat. */
static void broadcast_plan(Fleet *fleet)
{
    fleet->plan->id++;
    g_free(fleet->plan_line);
    fleet->plan_line = request_format(fleet->plan);
    fleet->beat_at = now(fleet);
    fleet_broadcast(fleet, fleet->plan);
}

static void publish_plan(Fleet *fleet)
{
    fleet->plan->plan.serial++;
    broadcast_plan(fleet);
    for (guint i = 0; i < fleet->agents->len; i++) {
        Agent *agent = fleet->agents->pdata[i];
        if (agent->address && agent->owing_since == 0)
            agent->owing_since = agent->alive_at = fleet->beat_at;
    }
}

guint fleet_set_plan(Fleet *fleet, Request *request)
{
    Plan *plan = &fleet->plan->plan;
    GArray *old_watches = plan->watches;
    plan->watches = request->plan.watches;
    request->plan.watches = old_watches;
    plan->interval_ms = request->plan.interval_ms;

    for (guint i = 0; fleet->adoptions_changed && i < fleet->agents->len; i++) {
        const Agent *agent = fleet->agents->pdata[i];
        if (agent->adoptions)
            send_request(fleet, agent, agent->adoptions);
    }
    g_autofree char *line = request_format(fleet->plan);
    if (fleet->adoptions_changed || g_strcmp0(line, fleet->plan_line) != 0)
        publish_plan(fleet);
    fleet->adoptions_changed = FALSE;
    open_wanted(fleet);
    return plan->serial;
}

guint fleet_wanted_count(const Fleet *fleet)
{
    return fleet->wanted_count;
}

guint fleet_interval_ms(const Fleet *fleet)
{
    return fleet->plan->plan.interval_ms;
}

void fleet_ask_again(Fleet *fleet)
{
    for (guint i = 0; i < fleet->agents->len; i++)
        ((Agent *)fleet->agents->pdata[i])->retry_at = 0;
    publish_plan(fleet);
}

void fleet_adopt(Fleet *fleet, Host *host, const Adoption *adoption)
{
    Agent *agent = agent_of(fleet, host);
    if (!agent->adoptions)
        agent->adoptions = request_new(REQUEST_ADOPT, NULL);
    const Adoption copy = {g_strdup(adoption->key), adoption->rank, adoption->pid};
    g_array_append_val(agent->adoptions->adoptions, copy);
    fleet->adoptions_changed = TRUE;
}

gboolean fleet_send(Fleet *fleet, Host *host, Request *request)
{
    return send_request(fleet, g_hash_table_lookup(fleet->by_name, host->name), request);
}

void fleet_await(Fleet *fleet, guint id, AnswerHandler handler, gpointer data)
{
    const Awaiter awaiter = {handler, data};
    g_hash_table_insert(fleet->awaiters, GUINT_TO_POINTER(id), g_memdup2(&awaiter, sizeof awaiter));
}

void fleet_stop_awaiting(Fleet *fleet, guint id)
{
    g_hash_table_remove(fleet->awaiters, GUINT_TO_POINTER(id));
}

gboolean fleet_answered(const Fleet *fleet)
{
    const double overdue = now(fleet) - fleet->monitor->settings->timeout;
    for (guint i = fleet->agents->len; i-- > 0;) {
        const Agent *agent = fleet->agents->pdata[i];
        if (!agent->wanted || agent->host->contact == CONTACT_LOST)
            continue;
        if (agent->host->contact != CONTACT_LIVE || agent->owing_since > MAX(overdue, 0))
            return FALSE;
    }
    return TRUE;
}

double fleet_heard_at(const Fleet *fleet)
{
    return fleet->heard_at;
}

gboolean fleet_doubts_a_loss(const Fleet *fleet, const Job *job)
{
    for (guint i = 0; i < job->hosts->len; i++) {
        const Agent *agent = g_hash_table_lookup(fleet->by_name, ((const Host *)job->hosts->pdata[i])->name);
        if (agent && agent->doubted_until > 0)
            return TRUE;
    }
    return FALSE;
}

static void check_agent(Fleet *fleet, Agent *agent, double time)
{
    const double timeout = fleet->monitor->settings->timeout;
    const double interval = fleet_interval_ms(fleet) / 1000.0;
    const gboolean owes = agent->owing_since > 0;
    const gboolean silent =
        (owes || interval > 0) && time - agent->alive_at > timeout + (owes ? 0 : 1.5 * interval);
    const gboolean never_reported = owes && agent->host->contact != CONTACT_LIVE && !agent->stalled &&
                                    time - agent->owing_since > timeout;
    const gboolean job_goes_on =
        agent->wanted && (!agent->route || agent->route->info.state != JOB_FINALIZED);
    if (agent->doubted_until > 0 && time > agent->doubted_until && job_goes_on)
        tell_contact(fleet, agent);
    if (!agent->wanted &&
        (agent->open ? time - agent->wanted_at > LINGER_SECONDS : agent->host->contact == CONTACT_LOST)) {
        close_agent(fleet, agent, NULL);
    } else if (agent->address && (silent || never_reported)) {
        g_autofree char *reason = g_strdup_printf("its agent has not answered for %g s", timeout);
        close_agent(fleet, agent, reason);
    }
}

void fleet_tick(Fleet *fleet)
{
    const double time = now(fleet);
    const gboolean was_stopped = time - fleet->ticked_at > SUSPENSION_SECONDS;
    fleet->ticked_at = time;
    for (guint i = 0; i < fleet->agents->len; i++) {
        Agent *agent = fleet->agents->pdata[i];
        if (was_stopped)
            agent->alive_at = time;
        else
            check_agent(fleet, agent, time);
    }
    if (!fleet->plan_line)
        return;
    if (time - fleet->beat_at > PROTOCOL_HEARTBEAT_SECONDS)
        broadcast_plan(fleet);
    open_wanted(fleet);
}
