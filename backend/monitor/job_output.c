#include "backend/monitor/job_output.h"

#include "backend/monitor/agent_pool.h"
#include "rmgr/base/error.h"
#include "rmgr/base/hostlist.h"

typedef struct {
    Monitor *monitor;
    const Host *host;
    guint request_id; /* 0 if nothing could be sent */
    GCancellable *cancel;
    FileReadDone done;
    gpointer data;
    guint timer;
} NodeRead;

static gboolean is_spooled(const Job *job)
{
    return job->info.spool_path && job->info.nodes && job_state_has_processes(job->info.state);
}

const char *job_output_path(const Job *job)
{
    return is_spooled(job) ? job->info.spool_path : job->info.output_path;
}

static void node_read_free(gpointer data)
{
    NodeRead *read = data;
    agent_pool_stop_awaiting(monitor_agents(read->monitor), read->request_id);
    g_clear_handle_id(&read->timer, g_source_remove);
    g_clear_object(&read->cancel);
    g_free(read);
}

static void finish(NodeRead *read, const FilePart *part, const char *failure)
{
    g_autoptr(GError) error = NULL;
    if (failure)
        fail(&error, RANKTOP_ERROR_FAILED, "it is on %s until the job ends: %s", read->host->name, failure);
    if (!g_cancellable_is_cancelled(read->cancel))
        read->done(failure ? NULL : part, error, read->data);
    monitor_finish_work(read->monitor, read);
}

static void on_answer(const Host *host, const Message *message, gpointer data)
{
    NodeRead *read = data;
    if (host != read->host || message->kind != MESSAGE_FILE)
        return;
    FilePart part = message->part;
    g_autofree char *name = g_strconcat(host->name, ":", part.name, NULL);
    part.name = name;
    finish(read, &part, message->text);
}

static gboolean on_deadline(gpointer data)
{
    NodeRead *read = data;
    read->timer = 0;
    finish(read, NULL,
           read->host->reason ? read->host->reason
           : read->request_id ? "the node does not answer"
                              : "the node has not been reached");
    return G_SOURCE_REMOVE;
}

void job_output_read(Monitor *monitor, const Job *job, goffset offset, gsize most, double timeout,
                     GCancellable *cancel, FileReadDone done, gpointer data)
{
    g_autoptr(GPtrArray) hosts = is_spooled(job) ? hostlist_expand(job->info.nodes, NULL) : NULL;
    if (!hosts || hosts->len == 0) {
        file_read(job_output_path(job), offset, most, timeout, cancel, done, data);
        return;
    }
    Host *host = model_host(monitor_model(monitor), hosts->pdata[0]);
    g_autoptr(Request) request = request_new(REQUEST_READ, NULL);
    request->path = g_strdup(job->info.spool_path);
    request->offset = offset;
    request->most = most;
    const gboolean sent = agent_pool_send(monitor_agents(monitor), host, request);
    NodeRead *read = g_new(NodeRead, 1);
    *read = (NodeRead){monitor,
                       host,
                       request->id,
                       cancel ? g_object_ref(cancel) : NULL,
                       done,
                       data,
                       g_timeout_add(sent ? (guint)(timeout * 1000) : 0, on_deadline, read)};
    monitor_begin_work(monitor, read, node_read_free);
    if (sent)
        agent_pool_await(monitor_agents(monitor), request->id, on_answer, read);
}
