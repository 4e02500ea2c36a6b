#include "backend/agent/server.h"

#include "backend/agent/capture/capture_perf.h"
#include "backend/agent/cores.h"
#include "backend/agent/file_service.h"
#include "backend/agent/nccl_service.h"
#include "backend/agent/pidfd.h"
#include "backend/agent/sampler.h"
#include "backend/protocol/protocol.h"

#include <glib-unix.h>

typedef struct {
    GMainLoop *loop;
    char *address;
    Outbox *outbox;
    Sampler *sampler;
    FileService *files;
    GString *line;
    double patience;
    guint silence;
    NcclService *nccl;
} Server;

static gboolean quit(gpointer server)
{
    g_main_loop_quit(((Server *)server)->loop);
    return G_SOURCE_CONTINUE;
}

static void restart_silence(Server *server)
{
    g_clear_handle_id(&server->silence, g_source_remove);
    server->silence = g_timeout_add((guint)(server->patience * 1000), quit, server);
}

static void deliver(Server *server, const Request *request)
{
    const ProcessId *processes = (const ProcessId *)request->processes->data;
    guint count = request->processes->len;
    g_autofree Delivery *deliveries = g_new(Delivery, count);
    for (guint i = 0; i < count; i++)
        deliveries[i] = pidfd_deliver(&processes[i], request->signal);
    reporter_signalled(outbox_open(server->outbox), request->id, processes, deliveries, count);
    outbox_send(server->outbox);
}

static void tell_cores(Server *server)
{
    g_autofree char *cores = cores_describe();
    reporter_cores(outbox_open(server->outbox), cores);
    outbox_send(server->outbox);
}

static void tell_perf(Server *server)
{
    g_autofree char *refusal = perf_events_refusal();
    reporter_perf(outbox_open(server->outbox), refusal);
    outbox_send(server->outbox);
}

static void take_line(Server *server, const char *line)
{
    g_autoptr(Request) request = request_parse(line, NULL);
    if (!request)
        return;
    restart_silence(server);
    if (!g_str_equal(request->address, server->address) && !g_str_equal(request->address, PROTOCOL_EVERYONE))
        return;
    if (request->kind == REQUEST_SIGNAL)
        deliver(server, request);
    else if (request->kind == REQUEST_CORES)
        tell_cores(server);
    else if (request->kind == REQUEST_PERF)
        tell_perf(server);
    else if (request->kind == REQUEST_READ)
        file_service_read(server->files, request);
    else if (request->kind == REQUEST_NCCL)
        nccl_service_ask(server->nccl, request);
    else if (request->kind == REQUEST_ADDRESSES)
        nccl_service_tell_addresses(server->nccl);
    else if (request->kind == REQUEST_QUIT)
        quit(server);
    else
        sampler_submit(server->sampler, g_steal_pointer(&request));
}

static void take_bytes(Server *server, const char *bytes, const char *end)
{
    for (const char *newline; (newline = memchr(bytes, '\n', (gsize)(end - bytes))); bytes = newline + 1) {
        g_string_append_len(server->line, bytes, newline - bytes);
        take_line(server, server->line->str);
        g_string_truncate(server->line, 0);
    }
    g_string_append_len(server->line, bytes, end - bytes);
}

static gboolean on_readable(int fd, GIOCondition condition G_GNUC_UNUSED, gpointer data)
{
    Server *server = data;
    char bytes[16384];
    ssize_t count = read(fd, bytes, sizeof bytes);
    if (count < 0 && (errno == EAGAIN || errno == EINTR))
        return G_SOURCE_CONTINUE;
    if (count > 0)
        take_bytes(server, bytes, bytes + count);
    if (count <= 0 || server->line->len > PROTOCOL_LINE_LIMIT ||
        outbox_stalled_for(server->outbox) > server->patience)
        quit(server);
    return G_SOURCE_CONTINUE;
}

static gboolean on_output_closed(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED, gpointer server)
{
    return quit(server);
}

static void serve(Server *server, int input, int output)
{
    /* Input comes first, so that an agent that was stopped for long does not take that for silence. */
    const guint sources[] = {
        g_unix_fd_add_full(G_PRIORITY_HIGH, input, G_IO_IN, on_readable, server, NULL),
        g_unix_fd_add(output, G_IO_ERR | G_IO_HUP, on_output_closed, server),
        g_unix_signal_add_full(G_PRIORITY_HIGH, SIGTERM, quit, server, NULL),
    };
    restart_silence(server);
    g_main_loop_run(server->loop);
    g_source_remove(server->silence);
    for (guint i = 0; i < G_N_ELEMENTS(sources); i++)
        g_source_remove(sources[i]);
}

gboolean server_run(int input, int output, double patience)
{
    g_autoptr(GMainLoop) loop = g_main_loop_new(NULL, FALSE);
    g_autoptr(GString) line = g_string_new(NULL);
    g_autofree char *address = g_strdup_printf("%08x%08x", g_random_int(), g_random_int());
    Outbox *outbox = outbox_new(output);
    reporter_greet(outbox_open(outbox), address);
    outbox_send(outbox);

    Server server = {loop, address, outbox, sampler_new(outbox), file_service_new(outbox), line, patience};
    server.nccl = nccl_service_new(outbox);
    serve(&server, input, output);
    file_service_free(server.files);
    nccl_service_free(server.nccl);
    if (!sampler_end(server.sampler))
        return FALSE;
    outbox_free(outbox);
    return TRUE;
}
