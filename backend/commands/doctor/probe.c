#include "backend/commands/doctor/probe.h"

static void on_ready(const char *host, G_GNUC_UNUSED const char *address, G_GNUC_UNUSED const char *way,
                     gpointer data)
{
    Probe *probe = data;
    probe->reached++;
    probe->travelled += transport_agent_travelled(probe->transport, host) ? 1 : 0;
    probe->seconds = (double)(g_get_monotonic_time() - probe->started_at) / G_USEC_PER_SEC;
    transport_close(probe->transport, host);
}

static void on_lost(const char *host, const char *reason, gpointer data)
{
    g_ptr_array_add(((Probe *)data)->faults, g_strdup_printf("%s: %s", host, reason));
}

/* With only one way, what a warning tells is also why the host is lost. */
static void on_warning(G_GNUC_UNUSED const char *host, G_GNUC_UNUSED const char *message,
                       G_GNUC_UNUSED gpointer data)
{
}

Probe *probe_start(const Settings *settings, const char *way, const GPtrArray *hosts, const Route *route)
{
    static const TransportEvents events = {.ready = on_ready, .lost = on_lost, .warning = on_warning};
    Probe *probe = g_new(Probe, 1);
    *probe = (Probe){
        .way = way,
        .hosts = hosts->len,
        .faults = g_ptr_array_new_with_free_func(g_free),
        .settings = {.transport = (char *)way, .agent = settings->agent, .timeout = settings->timeout},
        .started_at = g_get_monotonic_time(),
    };
    probe->transport = transport_new(&probe->settings, &events, probe);
    transport_open(probe->transport, hosts, route);
    return probe;
}

gboolean probe_done(const Probe *probe)
{
    return probe->reached + probe->faults->len == probe->hosts;
}

void probe_free(Probe *probe)
{
    transport_free(probe->transport);
    g_ptr_array_unref(probe->faults);
    g_free(probe);
}
