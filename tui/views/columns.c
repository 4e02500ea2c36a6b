#include "tui/views/columns.h"

#include "rmgr/base/text.h"

const Column *column_named(const Column *columns, const char *name)
{
    while (columns->name && strcmp(columns->name, name) != 0)
        columns++;
    return columns->name ? columns : NULL;
}

const char *column_label(const Column *column)
{
    return column->label ? column->label : column->title;
}

void column_text(const Column *column, gconstpointer row, const ColumnContext *context, GString *out)
{
    g_string_truncate(out, 0);
    column->format(row, context, out);
    if (!text_is_plain(out->str)) {
        g_autofree char *printable = text_printable(out->str);
        g_string_assign(out, printable);
    }
}

void column_append(GString *out, const char *text)
{
    if (text)
        g_string_append(out, text);
}

void column_append_age(GString *out, const Model *model, double time)
{
    g_autofree char *age = time > 0 ? text_duration(model_now(model) - time) : NULL;
    column_append(out, age);
}

void column_append_counts(GString *out, const guint counts[RANK_STATE_COUNT])
{
    const char *separator = "";
    for (guint i = 1; i <= RANK_STATE_COUNT; i++) {
        const RankState state = i % RANK_STATE_COUNT; /* unknown comes last */
        if (counts[state]) {
            g_string_append_printf(out, "%s%u %s", separator, counts[state], rank_state_name(state));
            separator = ", ";
        }
    }
}

Tone job_state_tone(JobState state)
{
    static const Tone tones[JOB_STATE_COUNT] = {
        [JOB_UNKNOWN] = TONE_WARNING, [JOB_PENDING] = TONE_CALL,      [JOB_HELD] = TONE_WARNING,
        [JOB_RUNNING] = TONE_GOOD,    [JOB_SUSPENDED] = TONE_WARNING, [JOB_TERMINATED] = TONE_FAINT,
        [JOB_ABORTED] = TONE_BAD,
    };
    return tones[state];
}

Tone rank_state_tone(RankState state)
{
    static const Tone tones[RANK_STATE_COUNT] = {
        [RANK_UNKNOWN] = TONE_WARNING, [RANK_INIT] = TONE_CALL,        [RANK_RUNNING] = TONE_GOOD,
        [RANK_STOPPED] = TONE_WARNING, [RANK_TERMINATED] = TONE_FAINT, [RANK_ABORTED] = TONE_BAD,
    };
    return tones[state];
}

Tone verdict_tone(VerdictKind kind)
{
    static const Tone tones[VERDICT_KIND_COUNT] = {
        [VERDICT_PROGRESSING] = TONE_GOOD,
        [VERDICT_SLOW] = TONE_WARNING,
        [VERDICT_HUNG] = TONE_BAD,
    };
    return tones[kind];
}
