/* Lines to and from one agent on each of a set of hosts, whatever the way in. Nothing here blocks. */
#pragma once

#include "backend/system/settings.h"
#include "backend/transport/events.h"
#include "backend/transport/route.h"

typedef struct Transport Transport;

/* Uses `transport`, `agent` and `timeout` from `settings`, which must outlive it. */
Transport *transport_new(const Settings *settings, const TransportEvents *events, gpointer data);

/* Ends every agent without waiting for any. */
void transport_free(Transport *transport);

/* Starts agents on those of `hosts` (char *) that have none. `route` may be NULL. Each gets `ready` or
 * `lost` within the timeout, counted from when its turn comes. This machine needs no way in. */
void transport_open(Transport *transport, const GPtrArray *hosts, const Route *route);

/* Queues one line, given without its newline, for a host that is ready. Where hosts share a stream it reaches
 * them all, and a line equal to the one before it is dropped: so the same line may be sent to every host at
 * the cost of one. */
void transport_send(Transport *transport, const char *host, const char *line);

/* Ends that host's agent. No event follows. */
void transport_close(Transport *transport, const char *host);

/* Whether the agent of a ready host was sent there, because the node could not run the installed one. */
gboolean transport_agent_travelled(const Transport *transport, const char *host);

/* Whether `host` is this machine. */
gboolean transport_is_here(const char *host);
