#include "rmgr/base/signals.h"
#include "tui/views/columns.h"

#include "rmgr/base/text.h"

TEXT_COLUMN(id, Job, info.id)
TEXT_COLUMN(name, Job, info.name)
TEXT_COLUMN(user, Job, info.user)
TEXT_COLUMN(queue, Job, info.queue)
TEXT_COLUMN(nodes, Job, info.nodes)
TEXT_COLUMN(universe, Job, universe->name)

static guint64 key_state(gconstpointer row)
{
    return ((const Job *)row)->info.state;
}

static void format_state(gconstpointer row, G_GNUC_UNUSED const ColumnContext *context, GString *out)
{
    g_string_append(out, job_state_name(key_state(row)));
}

static Tone tone_state(gconstpointer row)
{
    return job_state_tone(key_state(row));
}

/* Only a verdict that calls for attention is shown. */
static guint64 key_flag(gconstpointer row)
{
    const Job *job = row;
    const Step *step = job->steps->len && !job_state_ended(job->info.state) ? job_worst_step(job) : NULL;
    return step && step->verdict->kind >= VERDICT_SLOW ? step->verdict->kind : VERDICT_PROGRESSING;
}

static void format_flag(gconstpointer row, G_GNUC_UNUSED const ColumnContext *context, GString *out)
{
    const VerdictKind kind = key_flag(row);
    if (kind != VERDICT_PROGRESSING)
        g_string_append(out, kind == VERDICT_HUNG ? "HUNG" : "slow");
}

static Tone tone_flag(gconstpointer row)
{
    return verdict_tone(key_flag(row));
}

static gint64 elapsed(const JobInfo *info, gint64 now)
{
    const gboolean ended = job_state_ended(info->state);
    if (!info->started_at || info->state == JOB_PENDING || info->state == JOB_HELD ||
        (ended && !info->ended_at))
        return -1;
    return MAX((ended ? info->ended_at : now) - info->started_at, 0);
}

static guint64 key_time(gconstpointer row)
{
    return (guint64)(elapsed(&((const Job *)row)->info, g_get_real_time() / G_USEC_PER_SEC) + 1);
}

static void format_time(gconstpointer row, const ColumnContext *context, GString *out)
{
    const gint64 seconds = elapsed(&((const Job *)row)->info, model_wall_time(context->model));
    g_autofree char *text = seconds >= 0 ? text_duration((double)seconds) : NULL;
    column_append(out, text);
}

static guint64 key_size(gconstpointer row)
{
    return job_size(row);
}

static void format_size(gconstpointer row, G_GNUC_UNUSED const ColumnContext *context, GString *out)
{
    const guint size = job_size(row);
    if (size)
        g_string_append_printf(out, "%u", size);
}

/* How many ranks are in a state that deserves a look. */
static guint64 key_ranks(gconstpointer row)
{
    if (((const Job *)row)->steps->len == 0)
        return 0;
    guint counts[RANK_STATE_COUNT];
    job_count_ranks(row, counts);
    return counts[RANK_UNKNOWN] + counts[RANK_STOPPED] + counts[RANK_ABORTED];
}

static void format_ranks(gconstpointer row, G_GNUC_UNUSED const ColumnContext *context, GString *out)
{
    guint counts[RANK_STATE_COUNT];
    job_count_ranks(row, counts);
    column_append_counts(out, counts);
}

static Tone tone_ranks(gconstpointer row)
{
    return key_ranks(row) ? TONE_WARNING : TONE_PLAIN;
}

static void format_reason(gconstpointer row, G_GNUC_UNUSED const ColumnContext *context, GString *out)
{
    const JobInfo *info = &((const Job *)row)->info;
    const char *word = info->native_state;
    const gboolean reason = info->reason && *info->reason;
    /* The scheduler's own word tells how a job ended: COMPLETED, CANCELLED, TIMEOUT. */
    if (word && (job_state_ended(info->state) || info->state == JOB_UNKNOWN) &&
        !(reason && strcasestr(info->reason, word)))
        g_string_append_printf(out, "%s%s", word, reason ? ": " : "");
    column_append(out, info->reason);
    const guint signal =
        job_state_ended(info->state) && reason ? signal_of_exit_code(info->end.exit_code) : 0;
    if (signal)
        g_string_append_printf(out, " (%s)", signal_name((int)signal));
}

/* clang-format off */
const Column job_columns[] = {
    {"job", "JOB", "the id that commands take",
     .width = 18, .searched = TRUE, .format = format_id, .by_text = TRUE},
    {"name", "NAME", "the job's name, or its program",
     .width = 12, .searched = TRUE, .format = format_name, .by_text = TRUE},
    {"user", "USER", "its owner",
     .width = 8, .priority = 6, .searched = TRUE, .format = format_user, .by_text = TRUE},
    {"universe", "UNIVERSE", "the cluster, or the free-standing launcher, that runs it",
     .width = 10, .priority = 8, .searched = TRUE, .format = format_universe, .by_text = TRUE,
     .label = "CLUSTER"},
    {"queue", "QUEUE", "its queue or partition",
     .width = 8, .priority = 7, .searched = TRUE, .format = format_queue, .by_text = TRUE},
    {"state", "STATE", "what the resource manager says of it",
     .searched = TRUE, .format = format_state, .key = key_state, .tone = tone_state},
    {"flag", "FLAG", "HUNG or slow, once it has been watched and found so",
     .needs = DEPTH_LIFE, .descending = TRUE, .searched = TRUE, .format = format_flag, .key = key_flag,
     .tone = tone_flag},
    {"time", "TIME", "how long it has run",
     .priority = 3, .right = TRUE, .descending = TRUE, .format = format_time, .key = key_time},
    {"size", "SIZE", "its ranks, or the slots that it asked for",
     .priority = 4, .right = TRUE, .descending = TRUE, .format = format_size, .key = key_size},
    {"ranks", "RANKS", "its ranks, counted by state",
     .width = 12, .priority = 1, .needs = DEPTH_RANKS, .descending = TRUE, .format = format_ranks,
     .key = key_ranks, .tone = tone_ranks},
    {"nodes", "NODES", "where it runs",
     .width = 10, .priority = 2, .searched = TRUE, .format = format_nodes, .by_text = TRUE},
    {"reason", "REASON", "why it waits, or how it ended",
     .width = 12, .priority = 1, .searched = TRUE, .format = format_reason, .by_text = TRUE},
    {NULL},
};
/* clang-format on */
