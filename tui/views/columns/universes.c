#include "tui/views/columns.h"

TEXT_COLUMN(name, Universe, name)
TEXT_COLUMN(rmgr, Universe, rmgr)
TEXT_COLUMN(host, Universe, host)
TEXT_COLUMN(user, Universe, user)
TEXT_COLUMN(note, Universe, note)

static guint64 key_state(gconstpointer row)
{
    return ((const Universe *)row)->state;
}

static void format_state(gconstpointer row, G_GNUC_UNUSED const ColumnContext *context, GString *out)
{
    g_string_append(out, universe_state_name(key_state(row)));
}

static Tone tone_state(gconstpointer row)
{
    const UniverseState state = key_state(row);
    return state == UNIVERSE_UP ? TONE_GOOD : state == UNIVERSE_DOWN ? TONE_BAD : TONE_FAINT;
}

static guint64 key_jobs(gconstpointer row)
{
    const GPtrArray *jobs = ((const Universe *)row)->jobs;
    guint live = 0;
    for (guint i = 0; i < jobs->len; i++) {
        const Job *job = jobs->pdata[i];
        live += job->listed && !job_state_ended(job->info.state) ? MAX(job->info.array_tasks, 1) : 0;
    }
    return live;
}

static void format_jobs(gconstpointer row, G_GNUC_UNUSED const ColumnContext *context, GString *out)
{
    if (((const Universe *)row)->heard_at > 0 || key_state(row) == UNIVERSE_UP)
        g_string_append_printf(out, "%u", (guint)key_jobs(row));
}

static guint64 key_nodes(gconstpointer row)
{
    return ((const Universe *)row)->nodes->len;
}

static void format_nodes(gconstpointer row, const ColumnContext *context, GString *out)
{
    if (key_nodes(row) && !context->some_nodes)
        g_string_append_printf(out, "%u", (guint)key_nodes(row));
}

static guint64 key_age(gconstpointer row)
{
    return G_MAXUINT32 - (guint32)((const Universe *)row)->heard_at;
}

static void format_age(gconstpointer row, const ColumnContext *context, GString *out)
{
    column_append_age(out, context->model, ((const Universe *)row)->heard_at);
}

/* clang-format off */
const Column universe_columns[] = {
    {"universe", "UNIVERSE", "the cluster, server or free-standing launcher",
     .width = 16, .searched = TRUE, .format = format_name, .by_text = TRUE, .label = "CLUSTER"},
    {"rmgr", "RMGR", "the scheduler or launcher that runs its jobs",
     .searched = TRUE, .format = format_rmgr, .by_text = TRUE, .label = "MANAGED BY"},
    {"host", "HOST", "where it runs",
     .width = 12, .priority = 3, .searched = TRUE, .format = format_host, .by_text = TRUE},
    {"user", "USER", "whose it is",
     .width = 8, .priority = 4, .searched = TRUE, .format = format_user, .by_text = TRUE},
    {"state", "STATE", "up, down (it does not answer) or ended",
     .searched = TRUE, .format = format_state, .key = key_state, .tone = tone_state},
    {"jobs", "JOBS", "jobs that have not ended",
     .priority = 1, .right = TRUE, .descending = TRUE, .format = format_jobs, .key = key_jobs},
    {"nodes", "NODES", "nodes known to belong to it",
     .priority = 2, .right = TRUE, .descending = TRUE, .format = format_nodes, .key = key_nodes},
    {"age", "AGE", "time since it last answered",
     .priority = 2, .right = TRUE, .live = TRUE, .descending = TRUE, .format = format_age, .key = key_age},
    {"note", "NOTE", "why it is down, or how it is followed",
     .width = 16, .priority = 1, .searched = TRUE, .format = format_note, .by_text = TRUE},
    {NULL},
};
/* clang-format on */
