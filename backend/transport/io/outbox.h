/* Bytes waiting to be written. They are shared, not copied, and never move while they wait. */
#pragma once

#include <glib.h>

/* Starts zeroed. */
typedef struct {
    GQueue parts;  /* GBytes */
    gsize written; /* of the first part */
} Outbox;

void outbox_add(Outbox *outbox, GBytes *bytes);

/* What to write next; NULL if there is nothing. */
const char *outbox_peek(Outbox *outbox, gsize *length);

/* `length` is at most what outbox_peek gave. */
void outbox_consume(Outbox *outbox, gsize length);

void outbox_clear(Outbox *outbox);
