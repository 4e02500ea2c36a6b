#include "backend/transport/io/outbox.h"

void outbox_add(Outbox *outbox, GBytes *bytes)
{
    g_queue_push_tail(&outbox->parts, g_bytes_ref(bytes));
}

const char *outbox_peek(Outbox *outbox, gsize *length)
{
    GBytes *first = g_queue_peek_head(&outbox->parts);
    if (!first)
        return NULL;
    const char *bytes = g_bytes_get_data(first, length);
    *length -= outbox->written;
    return bytes + outbox->written;
}

void outbox_consume(Outbox *outbox, gsize length)
{
    outbox->written += length;
    if (outbox->written < g_bytes_get_size(g_queue_peek_head(&outbox->parts)))
        return;
    g_bytes_unref(g_queue_pop_head(&outbox->parts));
    outbox->written = 0;
}

void outbox_clear(Outbox *outbox)
{
    g_queue_clear_full(&outbox->parts, (GDestroyNotify)g_bytes_unref);
    outbox->written = 0;
}
