#include "backend/agent/life.h"

struct LifeProbe {
    guint fingerprint; /* 0 before the first */
};

LifeProbe *life_probe_new(G_GNUC_UNUSED pid_t pid)
{
    return g_new0(LifeProbe, 1);
}

void life_probe_free(LifeProbe *probe)
{
    g_free(probe);
}

gboolean life_probe_wants_threads(G_GNUC_UNUSED const LifeProbe *probe)
{
    return FALSE;
}

static guint fingerprint(const Trace *trace)
{
    const Stack *stack = trace->stack;
    gsize size = 0;
    g_bytes_get_data(trace->copy, &size);
    const gboolean called = stack->call && stack->call > stack->frames;
    const guint64 from = called ? trace->sites[stack->call - stack->frames - 1].sp : trace->copy_address;
    const gsize skipped = MIN(from - trace->copy_address, size);
    g_autoptr(GBytes) outside = g_bytes_new_from_bytes(trace->copy, skipped, size - skipped);
    return g_bytes_hash(outside) + g_direct_hash(stack->class);
}

void life_probe_look(LifeProbe *probe, const Capture *capture, Depth depth, Look *look)
{
    if (depth < DEPTH_LIFE || !capture->threads || capture->threads->len == 0)
        return;
    const Trace *trace = g_array_index(capture->threads, ThreadCapture, 0).trace;
    if (!trace || !trace->copy)
        return;
    const guint now = fingerprint(trace);
    if (probe->fingerprint && probe->fingerprint != now)
        look->moved |= 1U << SIGN_STACK;
    probe->fingerprint = now;
}
