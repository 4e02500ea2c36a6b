#include "backend/monitor/nccl_poller.h"

#include "backend/monitor/nccl_report.h"
#include "backend/protocol/protocol.h"

#include <math.h>

/* In seconds. */
enum {
    CONFIRMING_PAUSE = 1,
    USUAL_PAUSE = 10, /* it grows with the wait, since each question is a small risk to the job */
    LONGEST_PAUSE = 300,
    REPORT_DELAY = 1, /* from a look to its arrival */
    AGENT_DELAY = 3,  /* beyond the agent's own deadline */
};

enum {
    UNSTEADY_LIMIT = 4, /* answers in a row that differ in who is silent */
};

typedef struct {
    NcclPoller *poller;
    Step *step;
    double begun_at;
    double due_at; /* of the next question; while one is open, its deadline */
    guint request; /* the open one, or 0 */
    guint failures;
    guint unsteady;
} Inquiry;

struct NcclPoller {
    const MonitorContext *context;
    AgentPool *agents;
    GHashTable *inquiries; /* Step -> Inquiry */
};

static void inquiry_free(gpointer data)
{
    Inquiry *inquiry = data;
    agent_pool_stop_awaiting(inquiry->poller->agents, inquiry->request);
    g_clear_pointer(&inquiry->step->nccl, nccl_status_free);
    g_free(inquiry);
}

NcclPoller *nccl_poller_new(const MonitorContext *context, AgentPool *agents)
{
    const NcclPoller poller = {context, agents, g_hash_table_new_full(NULL, NULL, NULL, inquiry_free)};
    return g_memdup2(&poller, sizeof poller);
}

void nccl_poller_free(NcclPoller *poller)
{
    g_hash_table_unref(poller->inquiries);
    g_free(poller);
}

/* Takes `answer`, or else `obstacle` says why there is none. */
static void conclude(Inquiry *inquiry, NcclAnswer *answer, const char *obstacle)
{
    NcclStatus *status = inquiry->step->nccl;
    const double now = model_now(inquiry->poller->context->model);
    agent_pool_stop_awaiting(inquiry->poller->agents, inquiry->request);
    inquiry->request = 0;
    if (answer)
        nccl_status_take(status, answer);
    inquiry->unsteady = status->state == NCCL_ASKING ? inquiry->unsteady + 1 : 0;
    if (!answer || inquiry->unsteady >= UNSTEADY_LIMIT) {
        nccl_status_fail(status, answer ? "its answers differ in which ranks they reach" : obstacle);
        inquiry->failures++;
        inquiry->unsteady = 0;
    }
    nccl_status_make_groups(status, inquiry->step->size);
    if (status->state == NCCL_ADVANCED)
        inquiry->begun_at = now;
    status->busy_until = now + REPORT_DELAY;
    inquiry->due_at =
        now + (status->state == NCCL_ASKING ? CONFIRMING_PAUSE
                                            : CLAMP(now - inquiry->begun_at, USUAL_PAUSE, LONGEST_PAUSE));
}

static void on_answer(G_GNUC_UNUSED const Host *host, const Message *message, gpointer data)
{
    Inquiry *inquiry = data;
    g_autoptr(GError) error = NULL;
    NcclAnswer *answer = message->report ? nccl_report_read(message->report, inquiry->step, &error) : NULL;
    conclude(inquiry, answer, error ? error->message : message->text);
}

static gboolean is_reachable(const Rank *rank)
{
    return rank && !rank_state_ended(rank->look.state) && rank->host->contact == CONTACT_LIVE;
}

/* After each failure, the node of the next ranks. */
static Host *choose_host(const Inquiry *inquiry)
{
    const Step *step = inquiry->step;
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();
    for (guint i = 0; i < step->ranks->len; i++) {
        const Rank *rank = step->ranks->pdata[i];
        if (is_reachable(rank) && (hosts->len == 0 || hosts->pdata[hosts->len - 1] != rank->host))
            g_ptr_array_add(hosts, rank->host);
    }
    return hosts->len ? hosts->pdata[inquiry->failures % hosts->len] : NULL;
}

static void ask(Inquiry *inquiry, double now)
{
    const Step *step = inquiry->step;
    Host *host = choose_host(inquiry);
    g_autoptr(Request) request = request_new(REQUEST_NCCL, NULL);
    request->seconds = (guint)MIN(ceil(inquiry->poller->context->settings->timeout), G_MAXUINT16);
    request->incomplete = step_live_ranks(step) < step->size && !step->counts[RANK_ABORTED];
    for (guint i = 0; i < step->ranks->len; i++) {
        const Rank *rank = step->ranks->pdata[i];
        if (is_reachable(rank) && rank->host == host)
            g_array_append_vals(request->processes, &(ProcessId){rank->pid, rank->start_time}, 1);
    }
    if (!host || !agent_pool_send(inquiry->poller->agents, host, request)) {
        conclude(inquiry, NULL, "no node of the job answers");
        return;
    }
    inquiry->request = request->id;
    inquiry->due_at = now + request->seconds + AGENT_DELAY;
    step->nccl->busy_until = inquiry->due_at;
    agent_pool_await(inquiry->poller->agents, request->id, on_answer, inquiry);
}

static gboolean addresses_known(const Job *job)
{
    for (guint i = 0; i < job->hosts->len; i++) {
        const Host *host = job->hosts->pdata[i];
        if (host->contact == CONTACT_LIVE && !host->addresses)
            return FALSE;
    }
    return TRUE;
}

static Inquiry *begin_inquiry(NcclPoller *poller, Step *step, double now)
{
    const Inquiry inquiry = {poller, step, .begun_at = now};
    step->nccl = g_new0(NcclStatus, 1);
    g_hash_table_insert(poller->inquiries, step, g_memdup2(&inquiry, sizeof inquiry));
    g_autoptr(Request) request = request_new(REQUEST_ADDRESSES, PROTOCOL_EVERYONE);
    if (!addresses_known(step->job))
        agent_pool_broadcast(poller->agents, request);
    return g_hash_table_lookup(poller->inquiries, step);
}

static gboolean is_wanted(const Step *step)
{
    return step->verdict && step->verdict->wants_nccl;
}

/* A step that is being judged may be without a verdict for a moment. */
static gboolean is_over(gpointer step, G_GNUC_UNUSED gpointer inquiry, gpointer steps)
{
    return ((Step *)step)->verdict ? !is_wanted(step) : !g_list_find(steps, step);
}

void nccl_poller_tick(NcclPoller *poller, const GList *steps)
{
    g_hash_table_foreach_remove(poller->inquiries, is_over, (gpointer)steps);
    const double now = model_now(poller->context->model);
    for (; steps && !poller->context->paused; steps = steps->next) {
        Step *step = steps->data;
        if (!is_wanted(step))
            continue;
        Inquiry *inquiry = g_hash_table_lookup(poller->inquiries, step);
        inquiry = inquiry ? inquiry : begin_inquiry(poller, step, now);
        if (now < inquiry->due_at)
            continue;
        if (inquiry->request)
            conclude(inquiry, NULL, "the node's agent did not pass its answer on in time");
        else if (addresses_known(step->job) || now > inquiry->begun_at + AGENT_DELAY)
            ask(inquiry, now);
    }
}
