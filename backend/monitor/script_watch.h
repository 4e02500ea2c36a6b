/* Follows the script in which a watcher runs inside its job. */
#pragma once

#include "backend/model/model.h"

/* Times are on the model's clock. */
typedef struct {
    pid_t pid;         /* 0 if no script waits for ranktop */
    double running_at; /* when it last ran anything else */
    double working_at; /* when its own commands, launchers aside, last computed or wrote much; 0 is never */
    gboolean has_run;  /* anything else, ever */

    double looked_at;
    gint64 cpu;
    gint64 written;
} ScriptWatch;

void script_watch_init(ScriptWatch *script, const Model *model);

/* Looks again, if it is time to. */
void script_watch_update(ScriptWatch *script, const Model *model, const Job *job);
