#include "backend/judge/hang_report.h"

#include "backend/judge/tree.h"
#include "backend/judge/wait_list.h"
#include "rmgr/base/text.h"

enum {
    LOG_LINES = 40,
    EVENT_LINES = 20,
    WAIT_LINES = 20,
};

G_GNUC_PRINTF(2, 3) static void append_line(GString *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *line = text_printable(raw);
    g_string_append_printf(out, "%s\n", line);
}

void verdict_format(const Verdict *verdict, const char *job, GString *out)
{
    g_autofree char *kind = g_ascii_strup(verdict_kind_name(verdict->kind), -1);
    g_autofree char *held = text_duration(verdict->held_for);
    g_autofree char *suspects = rankset_format_brief(verdict->suspects, RANKSET_BRIEF);
    append_line(out, "job %s: %s: %s", job, kind, verdict->summary);
    append_line(out, "  cause:    %s", verdict->cause);
    if (*suspects)
        append_line(out, "  %s %s", verdict->kind == VERDICT_HUNG ? "suspects:" : "ranks:   ", suspects);
    if (verdict->window > 0 && verdict->kind == VERDICT_PROGRESSING)
        append_line(out, "  watched:  %.1fs", MAX(verdict->held_for, verdict->window));
    else if (verdict->window > 0)
        append_line(out, "  held for: %s (window %.1fs)", held, verdict->window);
    for (guint i = 0; i < verdict->evidence->len; i++)
        append_line(out, "  %s %s", i ? "         " : "evidence:", (const char *)verdict->evidence->pdata[i]);
}

void waits_format(const Step *step, GString *out)
{
    g_autoptr(WaitGraph) graph = wait_graph_new(step);
    g_autoptr(GPtrArray) waits = wait_list_seen(graph);
    for (guint i = 0; i < MIN(waits->len, WAIT_LINES); i++) {
        g_autoptr(GString) line = g_string_new(NULL);
        rank_wait_append_sentence(line, waits->pdata[i]);
        append_line(out, "  %s %s", i ? "         " : "waits:   ", line->str);
    }
    if (waits->len > WAIT_LINES)
        append_line(out, "            and %u more; --json lists all", waits->len - WAIT_LINES);
}

guint missing_format(const Step *step, const RankSet *only, GString *out)
{
    g_autoptr(GPtrArray) all = classes_missing(step, only);
    guint total = 0;
    for (guint i = 0; i < all->len; i++) {
        const Missing *missing = all->pdata[i];
        const guint count = rankset_count(missing->ranks);
        g_autofree char *ranks = rankset_format_brief(missing->ranks, RANKSET_BRIEF);
        append_line(out, "[%s] %u rank%s with no stack: %s", ranks, count, text_plural(count),
                    missing->reason);
        total += count;
    }
    return total;
}

static void append_events(const Model *model, const Job *job, GString *out)
{
    const GList *first = NULL;
    guint count = 0;
    for (const GList *each = model->events.tail; each && count < EVENT_LINES; each = each->prev) {
        if (event_concerns(each->data, job)) {
            first = each;
            count++;
        }
    }
    for (const GList *each = first; each; each = each->next) {
        const Event *event = each->data;
        g_autofree char *time = text_utc_time(event->time / G_USEC_PER_SEC);
        g_autofree char *text = event_describe(event);
        if (event_concerns(event, job))
            append_line(out, "%s %.300s", time, text);
    }
}

static void append_log(const GString *log, GString *out)
{
    g_autofree char *text = g_strchomp(g_utf8_make_valid(log->str, (gssize)log->len));
    g_auto(GStrv) lines = text_lines(g_strdelimit(text, "\t", ' '));
    const guint count = g_strv_length(lines);
    for (guint i = count - MIN(count, LOG_LINES); i < count; i++)
        append_line(out, "%s", lines[i]);
    if (count == 0)
        append_line(out, "(empty)");
}

GString *hang_report(const Model *model, const Step *step, const GString *log)
{
    const JobInfo *info = &step->job->info;
    GString *out = g_string_new(NULL);
    g_autofree char *label = step_label(step);
    g_autofree char *time = text_utc_time(model_wall_time(model));
    append_line(out, "ranktop %s hang report, %s, by %s on %s", RANKTOP_VERSION, time, model->user,
                model->host);
    append_line(out, "job %s (%s) under %s: %u rank%s on %s", label, info->name ? info->name : "no name",
                step->job->universe->rmgr, step->size, text_plural(step->size),
                info->nodes ? info->nodes : "?");
    g_string_append(out, "\n== Verdict\n");
    if (step->verdict)
        verdict_format(step->verdict, label, out);
    waits_format(step, out);

    g_string_append(out, "\n== Stacks, outermost call first\n");
    g_autoptr(GPtrArray) classes = classes_of(step, NULL);
    g_autoptr(Branch) tree = tree_build(classes, FALSE);
    tree_format(tree, out);
    missing_format(step, NULL, out);

    g_string_append(out, "\n== Last events\n");
    append_events(model, step->job, out);
    g_string_append(out, "\n== Last output\n");
    if (log) {
        append_line(out, "(from %s)", info->spool_path ? "the spool of its first node" : info->output_path);
        append_log(log, out);
    } else {
        append_line(out, "(the job's output is not in a file that can be read)");
    }
    return out;
}
