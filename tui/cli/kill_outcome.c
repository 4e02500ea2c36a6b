#include "rmgr/base/text.h"
#include "tui/cli/kill.h"
#include "tui/cli/output.h"

#include <stdio.h>

static void append_targets(GString *out, const GArray *targets, gboolean outcomes)
{
    g_autoptr(GPtrArray) lines = targets_describe(targets, outcomes);
    for (guint i = 0; i < lines->len; i++)
        g_string_append_printf(out, "  %s\n", (const char *)lines->pdata[i]);
}

void kill_list_targets(const GArray *targets)
{
    g_autoptr(GString) text = g_string_new(NULL);
    append_targets(text, targets, FALSE);
    fputs(text->str, stderr);
}

static void write_json(const Killing *killing, const KillOutcome *outcome, GString *out)
{
    JsonWriter json = {.out = out};
    output_json_begin(&json);
    json_string(&json, "job", killing->session->job->info.id);
    json_string(&json, "action", outcome->action);
    json_string(&json, "signal", outcome->signal);
    json_boolean(&json, "dry_run", killing->dry_run);
    json_array_begin(&json, "targets");
    for (guint i = 0; outcome->targets && i < outcome->targets->len; i++) {
        const SignalTarget *target = &g_array_index(outcome->targets, SignalTarget, i);
        json_object_begin(&json, NULL);
        json_integer(&json, "rank", target->rank->number);
        json_string(&json, "step", target->rank->step->id);
        json_string(&json, "node", target->host->name);
        json_integer(&json, "pid", target->process.pid);
        json_string(&json, "result", killing->dry_run ? "not sent" : delivery_name(target->delivery));
        json_object_end(&json);
        output_flush_if_full(out);
    }
    json_array_end(&json);
    json_array_begin(&json, "cancelled");
    for (guint i = 0; outcome->jobs && i < outcome->jobs->len; i++)
        json_string(&json, NULL, ((const Job *)outcome->jobs->pdata[i])->info.id);
    json_array_end(&json);
    json_string(&json, "report", outcome->report);
    json_string(&json, "snapshot", outcome->snapshot);
    json_integer(&json, "survivors", outcome->survivors);
    json_integer(&json, "left_running", outcome->left_running);
    output_json_end(&json, killing->session->model);
}

static void append_line(GString *out, const char *first, const char *text)
{
    g_autofree char *printable = text_printable(text);
    if (text)
        g_string_append_printf(out, "%s %s\n", first, printable);
}

static void write_text(const Killing *killing, const KillOutcome *outcome, GString *out)
{
    if (outcome->targets && outcome->targets->len) {
        g_autofree char *heading =
            g_strdup_printf("%s%s to %u rank%s of job", killing->dry_run ? "would send " : "",
                            outcome->signal, outcome->targets->len, text_plural(outcome->targets->len));
        const Step *first = g_array_index(outcome->targets, SignalTarget, 0).rank->step;
        const Step *last =
            g_array_index(outcome->targets, SignalTarget, outcome->targets->len - 1).rank->step;
        g_autofree char *label = first == last ? step_label(first) : g_strdup(first->job->info.id);
        append_line(out, heading, label);
        append_targets(out, outcome->targets, !killing->dry_run);
    }
    for (guint i = 0; outcome->jobs && i < outcome->jobs->len; i++)
        append_line(out, killing->dry_run ? "would cancel job" : "cancelled job",
                    ((const Job *)outcome->jobs->pdata[i])->info.id);
    append_line(out, "report:", outcome->report);
    append_line(out, "snapshot:", outcome->snapshot);
    output_flush(out);
}

int kill_print(const Killing *killing, const KillOutcome *outcome)
{
    g_autoptr(GString) out = g_string_new(NULL);
    (killing->json ? write_json : write_text)(killing, outcome, out);
    output_problems(killing->session->model);
    const guint total = outcome->targets && !killing->dry_run ? outcome->targets->len : 0;
    guint counts[DELIVERY_COUNT] = {0};
    for (guint i = 0; i < total; i++)
        counts[g_array_index(outcome->targets, SignalTarget, i).delivery]++;
    if (total && counts[DELIVERY_SENT] + counts[DELIVERY_UNCONFIRMED] == 0)
        return EXIT_FAILED;
    return counts[DELIVERY_SENT] < total || outcome->survivors ? EXIT_PARTIAL : EXIT_DONE;
}
