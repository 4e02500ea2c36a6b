/* Tries one way in, and no other, on a few nodes. Its agents are asked nothing. */
#pragma once

#include "backend/transport/transport.h"

typedef struct {
    const char *way;
    guint hosts;
    guint reached;
    guint travelled;   /* of those, where the agent had to be sent */
    GPtrArray *faults; /* char *: "n02: why" */
    double seconds;    /* until the last one was reached */
    Settings settings;
    Transport *transport;
    gint64 started_at;
} Probe;

/* `way` is static. `settings` and the route's job must outlive it. */
Probe *probe_start(const Settings *settings, const char *way, const GPtrArray *hosts, const Route *route);
gboolean probe_done(const Probe *probe);
void probe_free(Probe *probe);
