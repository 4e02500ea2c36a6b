#include "tui/cli/why_array.h"

#include "rmgr/base/text.h"
#include "tui/cli/output.h"

enum {
    TASKS_SHOWN = 10,
    STAGES = 3, /* of a timeout and a window each, as for one job */
};

typedef struct {
    const Session *session;
    const GPtrArray *tasks;
} Judging;

static const Verdict *verdict_of(const Job *task)
{
    static const Verdict none = {
        .kind = VERDICT_UNKNOWN, .cause = "no-ranks", .summary = "no rank of it could be seen"};
    const Step *step = job_worst_step(task);
    return step ? step->verdict : &none;
}

static gboolean is_judged(const Job *task, gboolean overdue)
{
    g_autoptr(GPtrArray) steps = job_current_steps(task);
    gboolean all = steps->len > 0 || overdue;
    for (guint i = 0; i < steps->len; i++) {
        const Step *step = steps->pdata[i];
        all &= step_live_ranks(step) == 0 || (step->verdict && step->verdict->settled);
    }
    return all || !job_state_has_processes(task->info.state);
}

static gboolean all_judged(gpointer data)
{
    const Judging *judging = data;
    const Monitor *monitor = judging->session->monitor;
    const gboolean overdue =
        monitor_settled(monitor) && model_now(judging->session->model) > monitor_settings(monitor)->window;
    gboolean all = TRUE;
    for (guint i = 0; all && i < judging->tasks->len; i++)
        all = is_judged(judging->tasks->pdata[i], overdue);
    return all;
}

static guint count_of(GHashTable *causes, const Verdict *verdict)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(causes, verdict->cause));
}

static int compare_oddness(gconstpointer first, gconstpointer second, gpointer causes)
{
    const Job *one = *(Job *const *)first;
    const Job *other = *(Job *const *)second;
    const Verdict *a = verdict_of(one);
    const Verdict *b = verdict_of(other);
    if (a->kind != b->kind)
        return (int)b->kind - (int)a->kind;
    const int rarity = (int)count_of(causes, a) - (int)count_of(causes, b);
    const int length = (int)strlen(one->info.id) - (int)strlen(other->info.id);
    return rarity ? rarity : length ? length : strcmp(one->info.id, other->info.id);
}

static void sort_tasks(GPtrArray *tasks)
{
    g_autoptr(GHashTable) causes = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < tasks->len; i++) {
        const Verdict *verdict = verdict_of(tasks->pdata[i]);
        g_hash_table_insert(causes, verdict->cause, GUINT_TO_POINTER(count_of(causes, verdict) + 1));
    }
    g_ptr_array_sort_with_data(tasks, compare_oddness, causes);
}

static GPtrArray *running_among(const GPtrArray *tasks)
{
    GPtrArray *running = g_ptr_array_new();
    for (guint i = 0; i < tasks->len; i++)
        if (job_state_has_processes(((const Job *)tasks->pdata[i])->info.state))
            g_ptr_array_add(running, tasks->pdata[i]);
    return running;
}

GPtrArray *why_array_judge(Session *session, const char *typed, Interest interest)
{
    g_autoptr(GPtrArray) all = typed ? monitor_find_array(session->monitor, typed) : g_ptr_array_new();
    g_autoptr(GPtrArray) tasks = running_among(all);
    if (all->len < 2 || tasks->len == 0 || !monitor_may_inspect(session->monitor, tasks->pdata[0], NULL))
        return NULL;
    interest.job = tasks->pdata[0];
    interest.job_only = TRUE;
    interest.others = interest.depth;
    interest.array = g_intern_string(interest.job->info.array);
    monitor_set_interest(session->monitor, &interest);
    const Settings *settings = monitor_settings(session->monitor);
    session_wait(all_judged, &(Judging){session, tasks}, STAGES * (settings->timeout + settings->window));

    /* One that has ended meanwhile is not odd. */
    g_autoptr(GPtrArray) left = running_among(tasks);
    GPtrArray *judged = left->len ? g_steal_pointer(&left) : g_steal_pointer(&tasks);
    sort_tasks(judged);
    session->job = judged->pdata[0];
    return judged;
}

static void append_counts(GString *out, const GPtrArray *tasks)
{
    guint counts[VERDICT_KIND_COUNT] = {0};
    for (guint i = 0; i < tasks->len; i++)
        counts[verdict_of(tasks->pdata[i])->kind]++;
    g_autofree char *array = text_printable(((const Job *)tasks->pdata[0])->info.array);
    g_string_append_printf(out, "array %s: %u running task%s", array, tasks->len, text_plural(tasks->len));
    const char *lead = ": ";
    for (guint kind = VERDICT_KIND_COUNT; kind-- > 0;) {
        if (counts[kind]) {
            g_string_append_printf(out, "%s%u %s", lead, counts[kind], verdict_kind_name(kind));
            lead = ", ";
        }
    }
    g_string_append_c(out, '\n');
}

void why_array_print(const GPtrArray *tasks)
{
    g_autoptr(GString) out = g_string_new(NULL);
    append_counts(out, tasks);
    for (guint i = 0; i < MIN(tasks->len, TASKS_SHOWN); i++) {
        const Job *task = tasks->pdata[i];
        const Verdict *verdict = verdict_of(task);
        g_autofree char *raw =
            g_strdup_printf("  %s %s: %s", task->info.id, verdict_kind_name(verdict->kind), verdict->summary);
        g_autofree char *line = text_printable(raw);
        g_string_append_printf(out, "%s\n", line);
    }
    if (tasks->len > TASKS_SHOWN)
        g_string_append_printf(out, "  and %u more; --json lists all\n", tasks->len - TASKS_SHOWN);
    output_flush(g_string_append_c(out, '\n'));
}

void why_array_write(JsonWriter *json, const GPtrArray *tasks)
{
    json_array_begin(json, "tasks");
    for (guint i = 0; i < tasks->len; i++) {
        const Job *task = tasks->pdata[i];
        const Step *step = job_worst_step(task);
        const Verdict *verdict = verdict_of(task);
        json_object_begin(json, NULL);
        json_string(json, "job", task->info.id);
        json_string(json, "step", step ? step->id : NULL);
        json_string(json, "verdict", verdict_kind_name(verdict->kind));
        json_string(json, "cause", verdict->cause);
        json_string_take(json, "suspects", step ? rankset_format(verdict->suspects) : g_strdup(""));
        json_string(json, "summary", verdict->summary);
        json_object_end(json);
    }
    json_array_end(json);
}
