/* Sends one signal to its targets' agents and gathers their answers. */
#include "backend/monitor/actions.h"
#include "backend/monitor/agent_pool.h"
#include "rmgr/base/error.h"
#include "rmgr/base/signals.h"

/* The targets on one host. */
typedef struct {
    Request *request;
    GHashTable *by_pid; /* -> SignalTarget */
} Batch;

typedef struct {
    Monitor *monitor;
    GArray *targets;
    int signal;
    SignalDone done;
    gpointer data;
    GHashTable *unanswered; /* Host -> Batch */
    guint timer;
} Signalling;

gboolean actions_allowed(const Monitor *monitor, GError **error)
{
    if (!monitor_agents(monitor))
        return fail(error, RANKTOP_ERROR_DENIED, "this is a snapshot, so nothing can be sent");
    return !monitor_settings(monitor)->read_only ||
           fail(error, RANKTOP_ERROR_DENIED, "%s, so nothing can be sent",
                monitor_settings(monitor)->read_only_cause);
}

static void batch_free(gpointer data)
{
    Batch *batch = data;
    request_free(batch->request);
    g_hash_table_unref(batch->by_pid);
    g_free(batch);
}

static void stop_awaiting(G_GNUC_UNUSED gpointer host, gpointer batch, gpointer pool)
{
    agent_pool_stop_awaiting(pool, ((const Batch *)batch)->request->id);
}

static void signalling_free(gpointer data)
{
    Signalling *signalling = data;
    g_hash_table_foreach(signalling->unanswered, stop_awaiting, monitor_agents(signalling->monitor));
    g_hash_table_unref(signalling->unanswered);
    g_array_unref(signalling->targets);
    g_clear_handle_id(&signalling->timer, g_source_remove);
    g_free(signalling);
}

static void emit_events(const Signalling *signalling)
{
    const GArray *targets = signalling->targets;
    g_autofree char *action = g_strconcat("SIG", signal_name(signalling->signal), NULL);
    for (guint i = 0; i < targets->len;) {
        const Step *step = g_array_index(targets, SignalTarget, i).rank->step;
        g_autoptr(RankSet) reached = rankset_new();
        for (; i < targets->len && g_array_index(targets, SignalTarget, i).rank->step == step; i++)
            if (g_array_index(targets, SignalTarget, i).delivery == DELIVERY_SENT)
                rankset_add(reached, g_array_index(targets, SignalTarget, i).rank->number);
        g_autofree char *ranks = rankset_format(reached);
        if (*ranks)
            monitor_emit(signalling->monitor, &(Event){.kind = EVENT_ACTION,
                                                       .job = step->job->info.id,
                                                       .step = step->id,
                                                       .ranks = ranks,
                                                       .to = action});
    }
}

static gboolean finish(gpointer data)
{
    Signalling *signalling = data;
    signalling->timer = 0;
    emit_events(signalling);
    agent_pool_ask_again(monitor_agents(signalling->monitor));
    if (signalling->done)
        signalling->done(signalling->targets, signalling->data);
    monitor_finish_work(signalling->monitor, signalling);
    return G_SOURCE_REMOVE;
}

static void set_timer(Signalling *signalling)
{
    const double seconds =
        g_hash_table_size(signalling->unanswered) ? monitor_settings(signalling->monitor)->timeout : 0;
    g_clear_handle_id(&signalling->timer, g_source_remove);
    signalling->timer = g_timeout_add((guint)MIN(seconds * 1000, G_MAXINT), finish, signalling);
}

static void on_answer(const Host *host, const Message *message, gpointer data)
{
    Signalling *signalling = data;
    const Batch *batch = g_hash_table_lookup(signalling->unanswered, host);
    if (message->kind != MESSAGE_SIGNALLED || !batch || batch->request->id != message->id)
        return;
    for (guint i = 0; i < message->deliveries->len; i++) {
        const DeliveryRow *row = &g_array_index(message->deliveries, DeliveryRow, i);
        SignalTarget *target = g_hash_table_lookup(batch->by_pid, GUINT_TO_POINTER(row->pid));
        if (target)
            target->delivery = row->delivery;
    }
    agent_pool_stop_awaiting(monitor_agents(signalling->monitor), message->id);
    g_hash_table_remove(signalling->unanswered, host);
    if (g_hash_table_size(signalling->unanswered) == 0)
        set_timer(signalling);
}

static void add_to_batch(Signalling *signalling, SignalTarget *target)
{
    Batch *batch = g_hash_table_lookup(signalling->unanswered, target->host);
    if (!batch) {
        batch = g_memdup2(&(Batch){request_new(REQUEST_SIGNAL, NULL), g_hash_table_new(NULL, NULL)},
                          sizeof *batch);
        batch->request->signal = signalling->signal;
        g_hash_table_insert(signalling->unanswered, target->host, batch);
    }
    target->delivery = DELIVERY_UNCONFIRMED;
    if (g_hash_table_insert(batch->by_pid, GINT_TO_POINTER(target->process.pid), target))
        g_array_append_val(batch->request->processes, target->process);
}

static gboolean cannot_send(gpointer host, gpointer batch, gpointer data)
{
    Signalling *signalling = data;
    Request *request = ((Batch *)batch)->request;
    if (!agent_pool_send(monitor_agents(signalling->monitor), host, request))
        return TRUE;
    agent_pool_await(monitor_agents(signalling->monitor), request->id, on_answer, signalling);
    return FALSE;
}

gboolean actions_signal(Monitor *monitor, GArray *targets, int signal, SignalDone done, gpointer data,
                        GError **error)
{
    if (!actions_allowed(monitor, error))
        return FALSE;
    Signalling *signalling = g_new0(Signalling, 1);
    *signalling = (Signalling){monitor, g_array_ref(targets),
                               signal,  done,
                               data,    g_hash_table_new_full(NULL, NULL, NULL, batch_free)};
    monitor_begin_work(monitor, signalling, signalling_free);
    for (guint i = 0; i < targets->len; i++)
        add_to_batch(signalling, &g_array_index(targets, SignalTarget, i));
    g_hash_table_foreach_remove(signalling->unanswered, cannot_send, signalling);
    set_timer(signalling);
    return TRUE;
}
