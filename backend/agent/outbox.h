/* The agent's output. Any thread may write to it, and none ever waits for the reader. */
#pragma once

#include "backend/protocol/reporter.h"

typedef struct Outbox Outbox;

/* What does not fit into `fd` at once is written from the main loop. */
Outbox *outbox_new(int fd);
void outbox_free(Outbox *outbox);

/* The reporter is the caller's alone until outbox_send. */
Reporter *outbox_open(Outbox *outbox);
void outbox_send(Outbox *outbox);

/* For how many seconds output has waited with none of it being taken; 0 if none waits. */
double outbox_stalled_for(Outbox *outbox);
