#include "backend/transport/transport.h"

#include "backend/system/install.h"
#include "backend/transport/parcel.h"
#include "backend/transport/peer.h"
#include "rmgr/base/hostlist.h"

#include <string.h>

enum {
    LAUNCHER_FIRST_NODES = 128,
    LEAST_CORES = 2,
    MOST_CORES = 8, /* of a login node that ranktop counts as its share */
    MOST_PATIENCE_MICROSECONDS = 2000000,
    SCOUT_MICROSECONDS = 500000, /* after which another node joins a scout that may be dead */
};

static const Way *const ways[WAY_COUNT] = {
    [WAY_LOCAL] = &way_local,
    [WAY_LIBSSH2] = &way_libssh2,
    [WAY_SSH_CLIENT] = &way_ssh_client,
    [WAY_LAUNCHER] = &way_launcher,
};

static void announce_parcel(Transport *transport)
{
    if (!transport->parcel || !parcel_just_read(transport->parcel))
        return;
    GHashTableIter peers;
    g_hash_table_iter_init(&peers, transport->peers);
    for (gpointer peer; g_hash_table_iter_next(&peers, NULL, &peer);)
        peer_wake(peer);
}

static gboolean gate_is_open(Transport *transport, WayId way)
{
    const Gate *gate = &transport->gates[way];
    if (gate->most_starting && gate->starting >= gate->most_starting)
        return FALSE;
    gint64 next_scout_at = gate->admitted_at + SCOUT_MICROSECONDS;
    if (!gate->way->scouted || gate->starting == 0 || transport->allowed == WAY_BIT(way) ||
        !way_history_is_untested(&transport->history, way) || g_get_monotonic_time() >= next_scout_at)
        return TRUE;
    task_wake_at(&transport->admission, next_scout_at);
    return FALSE;
}

static void admit(gpointer data)
{
    Transport *transport = data;
    announce_parcel(transport);
    for (WayId way = 0; way < WAY_COUNT; way++) {
        for (Peer *peer; (peer = g_queue_peek_head(&transport->gates[way].waiting));) {
            if (!gate_is_open(transport, way))
                break;
            peer_admit(peer);
            if (loop_turn_is_over(transport->loop)) {
                task_resume(&transport->admission);
                return;
            }
        }
    }
}

static void set_up_gates(Transport *transport, const char *setting)
{
    gboolean any = !setting || g_ascii_strcasecmp(setting, "auto") == 0;
    for (WayId way = 0; way < WAY_COUNT; way++) {
        transport->gates[way].way = ways[way];
        transport->gates[way].most_starting =
            ways[way]->starts_per_core * CLAMP(g_get_num_processors(), LEAST_CORES, MOST_CORES);
        if (ways[way]->shared_new)
            transport->gates[way].shared = ways[way]->shared_new(transport->loop);
        if (way != WAY_LOCAL && (any || g_ascii_strcasecmp(setting, ways[way]->name) == 0))
            transport->allowed |= WAY_BIT(way);
    }
}

Transport *transport_new(const Settings *settings, const TransportEvents *events, gpointer data)
{
    gint64 timeout = (gint64)(settings->timeout * G_USEC_PER_SEC);
    Transport *transport = g_new(Transport, 1);
    *transport = (Transport){
        .events = *events,
        .data = data,
        .loop = loop_new(),
        .timeout = timeout,
        .patience = MIN(timeout / 4, MOST_PATIENCE_MICROSECONDS),
        .agent = settings->agent ? g_canonicalize_filename(settings->agent, NULL) : install_agent_path(),
        .peers = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)peer_free),
        .hung = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)peer_free),
        .large_jobs = g_hash_table_new(NULL, NULL),
    };
    task_init(&transport->admission, transport->loop, admit, transport);
    set_up_gates(transport, settings->transport);
    return transport;
}

void transport_free(Transport *transport)
{
    if (!transport)
        return;
    g_hash_table_unref(transport->peers);
    g_hash_table_unref(transport->hung);
    for (WayId way = 0; way < WAY_COUNT; way++)
        if (transport->gates[way].shared)
            ways[way]->shared_free(transport->gates[way].shared);
    g_clear_pointer(&transport->parcel, errand_free);
    task_clear(&transport->admission);
    loop_free(transport->loop);
    way_history_clear(&transport->history);
    g_hash_table_unref(transport->large_jobs);
    g_free(transport->agent);
    g_free(transport);
}

gboolean transport_is_here(const char *host)
{
    g_autofree char *here = host_key(g_get_host_name());
    g_autofree char *key = host_key(host);
    return g_str_equal(key, here) || g_str_equal(key, "localhost");
}

static Prospects remote_prospects(Transport *transport, guint host_count, const Route *route)
{
    Prospects prospects = {.left = transport->allowed};
    if (!route || !route->scheduler || !route->scheduler->fanout) {
        prospects.left &= ~WAY_BIT(WAY_LAUNCHER);
        return prospects;
    }
    if (host_count >= LAUNCHER_FIRST_NODES)
        g_hash_table_add(transport->large_jobs, (gpointer)route->job);
    if (g_hash_table_contains(transport->large_jobs, route->job))
        prospects.put_off = ~WAY_BIT(WAY_LAUNCHER);
    return prospects;
}

void transport_open(Transport *transport, const GPtrArray *hosts, const Route *route)
{
    const Prospects local = {.left = WAY_BIT(WAY_LOCAL)};
    const Prospects remote = remote_prospects(transport, hosts->len, route);
    for (guint i = 0; i < hosts->len; i++) {
        const char *host = hosts->pdata[i];
        if (g_hash_table_contains(transport->peers, host))
            continue;
        Peer *peer = peer_new(transport, host, route, transport_is_here(host) ? local : remote);
        g_hash_table_insert(transport->peers, (gpointer)peer_host(peer), peer);
    }
}

static Link *ready_link(const Transport *transport, const char *host)
{
    const Peer *peer = g_hash_table_lookup(transport->peers, host);
    return peer ? peer_link(peer) : NULL;
}

void transport_send(Transport *transport, const char *host, const char *line)
{
    Link *link = ready_link(transport, host);
    if (!link)
        return;
    g_autoptr(GBytes) bytes = g_bytes_new_take(g_strconcat(line, "\n", NULL), strlen(line) + 1);
    link->way->send(link, bytes);
}

void transport_close(Transport *transport, const char *host)
{
    g_hash_table_remove(transport->peers, host);
}

gboolean transport_agent_travelled(const Transport *transport, const char *host)
{
    const Link *link = ready_link(transport, host);
    return link && !link->agent;
}
