/* Lines to and from one agent on each of a set of hosts, whatever the way in. Nothing here blocks. */
#pragma once

#include "backend/system/settings.h"
#include "rmgr/schedulers/scheduler.h"

typedef struct Transport Transport;

/* Called from the main loop, never from inside a transport_* call. They may call back in.
 * `host` is spelt as it was given to transport_open. */
typedef struct {
    /* An agent of this version has greeted. `address` names it in requests; `way` is static. */
    void (*ready)(const char *host, const char *address, const char *way, gpointer data);
    /* A whole line after the greeting, NUL-terminated, at most PROTOCOL_LINE_LIMIT bytes. */
    void (*line)(const char *host, const char *line, gsize length, gpointer data);
    /* Every way failed or missed the deadline, or the link broke. The host is closed, and may be reopened;
     * while a start of ours hangs there, it is then lost again at once. */
    void (*lost)(const char *host, const char *reason, gpointer data);
    /* Something that the user must learn even if another way works, such as a changed host key. */
    void (*warning)(const char *host, const char *message, gpointer data);
} TransportEvents;

/* The job through whose scheduler the hosts can be reached. */
typedef struct {
    const Scheduler *scheduler;
    const JobInfo *job; /* stays valid as long as the transport */
} Route;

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
