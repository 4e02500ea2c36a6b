/* Merges what a scheduler says into its universe, and tells of the changes. */
#pragma once

#include "backend/monitor/context.h"
#include "rmgr/schedulers/scheduler.h"

/* Takes the records out of `listing`. Jobs in the set `newer` keep the state that the log gave them while
 * the listing was on its way; the set is emptied. Returns whether any job changed. */
gboolean listing_merge(const MonitorContext *context, Universe *universe, Listing *listing,
                       GHashTable *newer);

/* Returns the job that the record changed, or NULL. */
Job *log_record_merge(const MonitorContext *context, Universe *universe, const LogRecord *record);
