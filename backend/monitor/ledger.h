/* One node as its agent tells of it: applies reports to the model's ranks. */
#pragma once

#include "backend/monitor/launches.h"
#include "backend/protocol/message.h"

Ledger *ledger_new(Monitor *monitor, Host *host);
void ledger_free(Ledger *ledger);

/* FALSE if the report contradicts those before it. */
gboolean ledger_apply(Ledger *ledger, Message *report);

void ledger_take_detail(Ledger *ledger, Message *message);

/* The agent is gone. Its ranks are unknown until the next one reports; `notable` makes that an event. */
void ledger_lose(Ledger *ledger, gboolean notable);

/* The sighting has found its step: moves its ranks there. */
void ledger_move_in(Ledger *ledger, const Sighting *sighting);
