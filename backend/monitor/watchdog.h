/* Answers a hang once it has lasted the `hung-for` setting, and tells what it did as events. It reports any
 * hung step, but ends something only when the whole job has stood still for that long. */
#pragma once

#include "backend/monitor/actions.h"
#include "backend/monitor/script_watch.h"

typedef struct Watchdog Watchdog;

/* Each writes a report first. */
typedef enum {
    RESPONSE_REPORT,
    RESPONSE_KILL,
    RESPONSE_CANCEL,
    RESPONSE_REQUEUE,
} Response;

/* Its pointers are borrowed, and may be NULL. */
typedef struct {
    Response response;
    gboolean whole_job;        /* a kill may end the job */
    const char *command;       /* for the shell; it gets the facts in variables, never in its text */
    const char *step;          /* only this one */
    const ScriptWatch *script; /* whose work counts as the job's */
} WatchdogOrders;

gboolean watchdog_parse_response(const char *typed, Response *response, GError **error);

/* `job` must be in focus at DEPTH_LIFE. Fails at once on orders that could never be carried out.
 * Free it just before the monitor, with no turn of the main loop between. */
Watchdog *watchdog_new(Monitor *monitor, Job *job, const WatchdogOrders *orders, GError **error);
void watchdog_free(Watchdog *watchdog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Watchdog, watchdog_free)

/* As actions_foresee, for what the orders may ask of the scheduler. */
gboolean watchdog_foresee(const Watchdog *watchdog, ActionDone done, gpointer data);

/* Whether an answer is under way. A command counts for no longer than the timeout. */
gboolean watchdog_busy(const Watchdog *watchdog);
