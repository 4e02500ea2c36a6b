/* Whether a process gets anywhere, and what it waits for: a pure function of its observations so far.
 * Agents use it to send summaries, and a replay to judge a recording afresh. */
#pragma once

#include "backend/model/look.h"
#include "backend/model/observation.h"

typedef struct ProcessHistory ProcessHistory;

ProcessHistory *process_history_new(void);
void process_history_free(ProcessHistory *history);

/* What the next capture should bring. It lasts until the next call below. */
const Wants *process_history_wants(const ProcessHistory *history);

/* The thread at which the main thread's wait ended in the latest look; 0 if none was seen. */
gint32 process_history_lead(const ProcessHistory *history);

/* Sets the look's stack, wait, wait_detail and holder_pid, adds to its marks, and refines a running state. */
void process_history_see(ProcessHistory *history, Observation *observation, Look *look);

/* The same, and also compares it with the observations before, which sets `moved`. Give the look its
 * groups first: counts that grow are progress. */
void process_history_compare(ProcessHistory *history, Observation *observation, Look *look);
