/* The transport's inside. A peer is one host: it tries ways until an agent greets, and then hands over that
 * agent's lines. A way that is slow is not given up: the next one starts beside it, and the first wins. */
#pragma once

#include "backend/system/errand.h"
#include "backend/transport/events.h"
#include "backend/transport/way_history.h"

typedef struct Peer Peer;

/* One way, and the peers that wait for their turn on it. */
typedef struct {
    const Way *way;
    gpointer shared;
    GQueue waiting; /* Peer */
    guint starting;
    guint most_starting; /* 0 for any number */
    gint64 admitted_at;
} Gate;

/* What all peers share. */
typedef struct Transport {
    TransportEvents events;
    gpointer data;
    Loop *loop;
    Task admission;
    Gate gates[WAY_COUNT];
    WayHistory history;
    guint allowed;          /* WAY_BIT of the ways to other hosts */
    gint64 timeout;         /* in microseconds */
    gint64 patience;        /* after which the next way starts too */
    char *agent;            /* its path on the nodes */
    GHashTable *peers;      /* host -> Peer */
    GHashTable *hung;       /* host -> Peer that was lost, and whose start still hangs */
    GHashTable *large_jobs; /* JobInfo whose launcher goes first */
    guint files;            /* descriptors that links hold */
    Errand *parcel;         /* reads the agent that travels; all peers are woken when it has */
} Transport;

Peer *peer_new(Transport *transport, const char *host, const Route *route, Prospects prospects);

/* An event's handler may call it. */
void peer_free(Peer *peer);

const char *peer_host(const Peer *peer);
void peer_wake(Peer *peer);

/* Its turn has come on the way that it waits for. */
void peer_admit(Peer *peer);

/* The link whose agent has greeted, or NULL. */
Link *peer_link(const Peer *peer);
