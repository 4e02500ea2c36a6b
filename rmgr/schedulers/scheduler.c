#include "rmgr/schedulers/scheduler.h"

#define SCHEDULER(name) extern const Scheduler name##_scheduler;
#include "rmgr/schedulers/schedulers.def"
#undef SCHEDULER

const Scheduler *const *schedulers_all(void)
{
    static const Scheduler *const all[] = {
#define SCHEDULER(name) &name##_scheduler,
#include "rmgr/schedulers/schedulers.def"
#undef SCHEDULER
        NULL,
    };
    return all;
}

const Scheduler *scheduler_find(const char *name)
{
    const Scheduler *const *scheduler = schedulers_all();
    while (*scheduler && g_ascii_strcasecmp((*scheduler)->name, name) != 0)
        scheduler++;
    return *scheduler;
}

const char *job_action_name(JobAction action)
{
    static const char *const names[ACTION_COUNT] = {"cancel", "hold", "release", "requeue"};
    return names[action];
}

static void log_record_clear(gpointer data)
{
    LogRecord *record = data;
    g_free(record->job);
    g_free(record->alias);
    g_free(record->native_state);
    g_free(record->user);
    g_free(record->nodes);
    g_free(record->detail);
}

GArray *log_records_new(void)
{
    GArray *records = g_array_new(FALSE, TRUE, sizeof(LogRecord));
    g_array_set_clear_func(records, log_record_clear);
    return records;
}

void fanout_free(Fanout *fanout)
{
    if (!fanout)
        return;
    g_strfreev(fanout->argv);
    g_strfreev(fanout->unset);
    g_free(fanout);
}
