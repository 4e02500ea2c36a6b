#include "tui/cli/why_idle.h"

#include "backend/judge/ended.h"
#include "backend/monitor/end_reports.h"
#include "rmgr/base/signals.h"
#include "rmgr/base/text.h"
#include "tui/cli/output.h"

enum {
    TASKS_NAMED = 10,
};

/* Tasks that failed by themselves come before those that were cancelled, and then the earliest. */
static int compare_failures(gconstpointer first, gconstpointer second)
{
    const JobInfo *a = &(*(const Job *const *)first)->info;
    const JobInfo *b = &(*(const Job *const *)second)->info;
    const int cancelled = (a->end.kind == END_CANCELLED) - (b->end.kind == END_CANCELLED);
    return cancelled                    ? cancelled
           : a->ended_at != b->ended_at ? (a->ended_at < b->ended_at ? -1 : 1)
                                        : strcmp(a->id, b->id);
}

static void choose_failed_task(Session *session, const char *typed)
{
    const Job *found = session->job;
    const char *array = found->info.array;
    g_autofree char *id = typed ? g_strstrip(g_strdup(typed)) : NULL;
    if (!array || !id || !g_str_has_prefix(array, id) || !job_state_ended(found->info.state))
        return;
    g_autoptr(GPtrArray) failed = g_ptr_array_new();
    guint tasks = 0;
    for (guint i = 0; i < found->universe->jobs->len; i++) {
        Job *task = found->universe->jobs->pdata[i];
        const gboolean counts = g_strcmp0(task->info.array, array) == 0 && job_state_ended(task->info.state);
        tasks += counts;
        if (counts && task->info.state == JOB_ABORTED)
            g_ptr_array_add(failed, task);
    }
    g_ptr_array_sort(failed, compare_failures);
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < MIN(failed->len, TASKS_NAMED); i++)
        g_string_append_printf(names, "%s%s", i ? ", " : ": ", ((const Job *)failed->pdata[i])->info.id);
    output_note("array %s has ended, and %u of the %u task%s on record did not complete%s%s", array,
                failed->len, tasks, text_plural(tasks), names->str, failed->len > TASKS_NAMED ? ", ..." : "");
    if (failed->len)
        session->job = failed->pdata[0];
}

gboolean why_idle_select(Session *session, const char *typed, Interest interest, GError **error)
{
    g_autoptr(GPtrArray) tasks = typed ? monitor_find_array(session->monitor, typed) : NULL;
    const Job *first = tasks && tasks->len > 1 ? tasks->pdata[0] : NULL;
    g_autofree char *id = g_strdup(first && job_state_waits(first->info.state) ? first->info.id : typed);
    if (!session_select(session, id, interest, error))
        return FALSE;
    choose_failed_task(session, id);
    return TRUE;
}

static gboolean is_explained(gpointer job)
{
    return ((const Job *)job)->end_report || !((const Job *)job)->explaining;
}

void why_idle_await(const Session *session, const char *log)
{
    Job *job = session->job;
    if (!job_state_ended(job->info.state))
        return;
    if (job->info.end.kind == END_NODE_FAILED && !session->model->saved_at) {
        monitor_set_interest(session->monitor, &(Interest){.job = job, .nodes = TRUE, .job_only = TRUE});
        session_settle(session);
    }
    if (log) {
        g_free(job->info.output_path);
        job->info.output_path = g_strdup(log);
    }
    end_report_fetch(session->monitor, job);
    session_wait(is_explained, job, 0);
}

void why_idle_explain(const Session *session, Verdict *verdict)
{
    const Job *job = session->job;
    if (job->end_report) {
        g_free(verdict->summary);
        verdict->summary = g_strdup(job->end_report->summary);
        for (guint i = 0; i < job->end_report->evidence->len; i++)
            g_ptr_array_add(verdict->evidence, g_strdup(job->end_report->evidence->pdata[i]));
    } else if (job_state_waits(job->info.state)) {
        g_autofree char *reason = waiting_reason(&job->info);
        g_autofree char *forecast = waiting_forecast(&job->info, model_wall_time(session->model));
        g_free(verdict->summary);
        verdict->summary = g_strdup_printf("it waits: %s; %s", reason, forecast);
    }
}

void why_idle_format(const Job *job, GString *out)
{
    for (guint i = 0; job->end_report && i < job->end_report->lines->len; i++) {
        g_autofree char *line = text_printable(job->end_report->lines->pdata[i]);
        g_string_append_printf(out, "  %s %s\n", i ? "         " : "output:  ", line);
    }
}

static void write_end(JsonWriter *json, const JobInfo *info, const EndReport *report)
{
    json_object_begin(json, "ended");
    json_string(json, "kind", end_kind_name(report->end.kind));
    json_string_take(json, "time", info->ended_at ? text_utc_time(info->ended_at) : NULL);
    if (report->end.exit_code || info->end.kind == END_COMPLETED)
        json_integer(json, "exit_code", report->end.exit_code);
    else
        json_string(json, "exit_code", NULL);
    json_string(json, "signal", report->end.signal ? signal_name((int)report->end.signal) : NULL);
    json_string(json, "ranks", report->ranks);
    json_string(json, "node", report->node);
    json_array_begin(json, "lines");
    for (guint i = 0; i < report->lines->len; i++)
        json_string(json, NULL, report->lines->pdata[i]);
    json_array_end(json);
    json_object_end(json);
}

static void write_wait(JsonWriter *json, const JobInfo *info)
{
    json_object_begin(json, "waiting");
    json_string(json, "reason", info->reason);
    json_string(json, "explanation", info->explanation);
    json_string_take(json, "expected_start",
                     info->expected_start ? text_utc_time(info->expected_start) : NULL);
    json_object_end(json);
}

void why_idle_write(JsonWriter *json, const Job *job)
{
    if (job->end_report)
        write_end(json, &job->info, job->end_report);
    else
        json_string(json, "ended", NULL);
    if (job_state_waits(job->info.state))
        write_wait(json, &job->info);
    else
        json_string(json, "waiting", NULL);
}
