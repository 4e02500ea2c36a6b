/* The replica as a process: starting it, and talking to it. */
#pragma once

#include "backend/guest/replica/messages.h"

#include <glib.h>
#include <sys/types.h>

typedef struct ReplicaProcess ReplicaProcess;

/* Starts one, sealed, as the user who owns process `original`. It is killed if the calling thread ends. */
ReplicaProcess *replica_process_new(pid_t original, GError **error);
void replica_process_free(ReplicaProcess *process); /* accepts NULL */

/* The job's code can change all of it, at any time. */
ReplicaWindow *replica_process_window(const ReplicaProcess *process);

/* FALSE if it has ended, or is silent at `deadline`, on the monotonic clock. The job's code can forge a
 * report.
 */
gboolean replica_process_ask(ReplicaProcess *process, const Order *order, ReplicaReport *report,
                             gint64 deadline);
