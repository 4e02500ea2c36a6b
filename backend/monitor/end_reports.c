#include "backend/monitor/end_reports.h"

#include "backend/judge/ended.h"
#include "backend/system/background.h"
#include "backend/system/file_part.h"
#include "rmgr/base/hostlist.h"
#include "rmgr/base/text.h"

enum {
    TAIL_BYTES = 8 << 20, /* of each stream */
    CHECK_MS = 10,
    SETTLING_SECONDS = 60,
    RENEWAL_SECONDS = 5,
    COPY_BACK_SECONDS = 600, /* PBS writes the files after the end, and clocks differ */
};

typedef struct {
    Monitor *monitor;
    Job *job;
    guint timer;
} Naming;

/* All but `monitor` and `job` is the thread's. */
typedef struct {
    Monitor *monitor;
    Job *job;
    JobInfo info;
    char *down;
    char *successor; /* a later job with the same output file, or NULL */
    EndReport *report;
} Reading;

static void reading_free(gpointer data)
{
    Reading *reading = data;
    job_info_clear(&reading->info);
    g_free(reading->down);
    g_free(reading->successor);
    end_report_free(reading->report);
    g_free(reading);
}

/* Appends the end of the file to `output`, and says whether it did so, or why not. */
static char *read_stream(const Reading *reading, const char *path, GString *output)
{
    if (reading->successor)
        return g_strdup_printf("%s was not read, as job %s has used it since", path, reading->successor);
    g_autoptr(GString) bytes = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    FilePart part = {bytes, -1};
    if (!file_part_read(&part, path, TAIL_BYTES, &error))
        return g_strdup(error->message);
    if (reading->info.ended_at && part.written_at > reading->info.ended_at + COPY_BACK_SECONDS)
        return g_strdup_printf("%s was not read, as it has been written since the job ended", path);
    g_string_append_c(g_string_append_len(output, bytes->str, (gssize)bytes->len), '\n');
    g_autofree char *amount = text_kilobytes(TAIL_BYTES >> 10);
    return part.offset > 0 ? g_strdup_printf("read the last %s of %s", amount, path)
                           : g_strconcat("read ", path, NULL);
}

static void explain(gpointer data)
{
    Reading *reading = data;
    const JobInfo *info = &reading->info;
    g_autoptr(GString) output = g_string_new(NULL);
    GPtrArray *notes = g_ptr_array_new_with_free_func(g_free);
    if (info->output_path)
        g_ptr_array_add(notes, read_stream(reading, info->output_path, output));
    if (info->error_path)
        g_ptr_array_add(notes, read_stream(reading, info->error_path, output));
    if (notes->len == 0 && info->nodes)
        g_ptr_array_add(notes, g_strdup("its output file is not known; 'ranktop why --log FILE' reads one"));
    reading->report = ended_explain(info, output, reading->down);
    g_ptr_array_extend_and_steal(reading->report->evidence, notes);
}

static void keep(Monitor *monitor, Job *job, EndReport *report)
{
    report->made_at = model_wall_time(monitor_model(monitor));
    end_report_free(job->end_report);
    job->end_report = report;
    job->explaining = FALSE;
    monitor_touch(monitor);
}

static void on_explained(gpointer data, gboolean late)
{
    Reading *reading = data;
    EndReport *report =
        late ? ended_explain(&reading->job->info, NULL, NULL) : g_steal_pointer(&reading->report);
    if (late)
        g_ptr_array_add(report->evidence, g_strdup("its output could not be read in time"));
    keep(reading->monitor, reading->job, report);
}

static char *nodes_down(const Job *job)
{
    g_autoptr(GHashTable) down = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < job->universe->nodes->len; i++) {
        const NodeInfo *node = &((const Node *)job->universe->nodes->pdata[i])->info;
        if (node->state == NODE_DOWN || node->state == NODE_UNREACHABLE)
            g_hash_table_add(down, node->name);
    }
    g_autoptr(GPtrArray) names = job->info.nodes ? hostlist_expand(job->info.nodes, NULL) : NULL;
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    for (guint i = 0; names && i < names->len; i++)
        if (g_hash_table_contains(down, names->pdata[i]))
            g_ptr_array_add(found, names->pdata[i]);
    return found->len ? hostlist_fold(found) : NULL;
}

static char *successor_of(const Job *job)
{
    for (guint i = 0; job->info.output_path && i < job->universe->jobs->len; i++) {
        const JobInfo *other = &((const Job *)job->universe->jobs->pdata[i])->info;
        if (other != &job->info && other->nodes && other->started_at >= job->info.ended_at &&
            other->started_at > job->info.started_at &&
            g_strcmp0(other->output_path, job->info.output_path) == 0)
            return g_strdup(other->id);
    }
    return NULL;
}

static gboolean read_when_named(gpointer data)
{
    static const BackgroundSteps steps = {explain, on_explained, reading_free};
    Naming *naming = data;
    Monitor *monitor = naming->monitor;
    if (monitor_fetching_output_paths(monitor))
        return G_SOURCE_CONTINUE;
    const JobInfo *info = &naming->job->info;
    const gboolean apart = info->nodes && g_strcmp0(info->error_path, info->output_path) != 0;
    const Reading reading = {monitor,
                             naming->job,
                             {.state = info->state,
                              .native_state = g_strdup(info->native_state),
                              .reason = g_strdup(info->reason),
                              .nodes = g_strdup(info->nodes),
                              .started_at = info->started_at,
                              .ended_at = info->ended_at,
                              .output_path = info->nodes ? g_strdup(info->output_path) : NULL,
                              .error_path = apart ? g_strdup(info->error_path) : NULL,
                              .end = info->end},
                             nodes_down(naming->job),
                             successor_of(naming->job)};
    background_run(&steps, g_memdup2(&reading, sizeof reading), monitor_settings(monitor)->timeout,
                   monitor_ending(monitor));
    naming->timer = 0;
    monitor_finish_work(monitor, naming);
    return G_SOURCE_REMOVE;
}

static void naming_free(gpointer naming)
{
    g_clear_handle_id(&((Naming *)naming)->timer, g_source_remove);
    g_free(naming);
}

void end_report_fetch(Monitor *monitor, Job *job)
{
    const Model *model = monitor_model(monitor);
    const EndReport *known = job->end_report;
    const gboolean stale = known && known->made_at < job->info.ended_at + SETTLING_SECONDS &&
                           model_wall_time(model) > known->made_at + RENEWAL_SECONDS;
    if (job->explaining || (known && !stale))
        return;
    if (model->saved_at) {
        keep(monitor, job, ended_explain(&job->info, job->saved_log, NULL));
        return;
    }
    job->explaining = TRUE;
    if (!known && job->info.nodes) {
        monitor_fetch_output_path(monitor, job);
        monitor_fetch_error_path(monitor, job);
    }
    Naming *naming = g_memdup2(&(Naming){monitor, job}, sizeof *naming);
    monitor_begin_work(monitor, naming, naming_free);
    naming->timer = g_timeout_add(CHECK_MS, read_when_named, naming);
}
