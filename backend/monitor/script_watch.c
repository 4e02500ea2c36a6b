#include "backend/monitor/script_watch.h"

#include "backend/system/script.h"

enum {
    WORK_PERCENT = 25, /* of a processor; a monitor on the side uses less */
    WORK_BYTES_A_SECOND = 1 << 20,
};

static const double LOOK_INTERVAL = 0.5;

void script_watch_init(ScriptWatch *script, const Model *model)
{
    *script = (ScriptWatch){.pid = script_find(), .running_at = model_now(model)};
}

static GHashTable *ranks_here(const Job *job)
{
    const Host *here = NULL;
    for (guint i = 0; !here && i < job->hosts->len; i++)
        here =
            g_strcmp0(((const Host *)job->hosts->pdata[i])->way, "local") == 0 ? job->hosts->pdata[i] : NULL;
    GHashTable *pids = g_hash_table_new(NULL, NULL);
    for (guint i = 0; here && i < job->steps->len; i++) {
        const Step *step = job->steps->pdata[i];
        const guint count = step_live_ranks(step) ? step->ranks->len : 0;
        for (guint number = 0; number < count; number++)
            if (step_rank(step, number) && step_rank(step, number)->host == here)
                g_hash_table_add(pids, GINT_TO_POINTER(step_rank(step, number)->pid));
    }
    return pids;
}

void script_watch_update(ScriptWatch *script, const Model *model, const Job *job)
{
    const double now = model_now(model);
    const double seconds = now - script->looked_at;
    if (!script->pid || (script->looked_at > 0 && seconds < LOOK_INTERVAL))
        return;
    g_autoptr(GHashTable) ranks = ranks_here(job);
    const ScriptState state = script_look(script->pid, ranks);
    if (state.runs_more)
        script->running_at = now;
    if (script->looked_at > 0 &&
        ((double)(state.cpu - script->cpu) > seconds * G_USEC_PER_SEC * WORK_PERCENT / 100 ||
         (double)(state.written - script->written) > seconds * WORK_BYTES_A_SECOND))
        script->working_at = now;
    script->has_run |= state.runs_more && script->looked_at > 0;
    script->looked_at = now;
    script->cpu = state.cpu;
    script->written = state.written;
}
