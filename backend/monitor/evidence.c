#include "backend/monitor/evidence.h"

#include "backend/analysis/hang_report.h"
#include "backend/monitor/parts.h"
#include "backend/snapshot/snapshot.h"
#include "backend/system/background.h"
#include "backend/system/file_reader.h"
#include "backend/system/private_file.h"

#include <sys/stat.h>

enum {
    LOG_TAIL_BYTES = 64 << 10,
    LOG_SECONDS = 2, /* a stalled log must not hold up a kill */
    CHECK_MS = 10,
};

typedef struct {
    Monitor *monitor;
    Job *job;
    LogTailDone done;
    gpointer data;
    double deadline;
    guint timer;
} LogFetch;

static void log_fetch_free(gpointer fetch)
{
    g_clear_handle_id(&((LogFetch *)fetch)->timer, g_source_remove);
    g_free(fetch);
}

static void on_log_read(const FilePart *part, G_GNUC_UNUSED const GError *error, gpointer data)
{
    LogFetch *fetch = data;
    fetch->done(part ? part->bytes : NULL, fetch->data);
    monitor_finish_errand(fetch->monitor, fetch);
}

static gboolean read_when_named(gpointer data)
{
    LogFetch *fetch = data;
    const char *path = fetch->job->info.output_path;
    if (!path && fetch->monitor->output_questions && model_now(fetch->monitor->model) < fetch->deadline)
        return G_SOURCE_CONTINUE;
    fetch->timer = 0;
    if (path)
        file_read(path, -1, LOG_TAIL_BYTES, LOG_SECONDS, fetch->monitor->ending, on_log_read, fetch);
    else
        on_log_read(NULL, NULL, fetch);
    return G_SOURCE_REMOVE;
}

void evidence_fetch_log(Monitor *monitor, Job *job, LogTailDone done, gpointer data)
{
    LogFetch *fetch = g_memdup2(
        &(LogFetch){monitor, job, done, data, model_now(monitor->model) + LOG_SECONDS}, sizeof *fetch);
    monitor_begin_errand(monitor, fetch, log_fetch_free);
    monitor_fetch_output_path(monitor, job);
    fetch->timer = g_timeout_add(CHECK_MS, read_when_named, fetch);
}

typedef struct {
    Monitor *monitor;
    Step *step;
    EvidenceDone done;
    gpointer data;
} Saving;

typedef struct {
    Saving saving;
    char *folder; /* the first choice */
    char *stem;
    GString *report;
    GString *snapshot;
    char *report_path;
    char *snapshot_path;
    GError *trouble;
} Writing;

static char *write_as(Writing *writing, const char *folder, const char *ending, const GString *contents)
{
    g_autofree char *name = g_strconcat(writing->stem, ending, NULL);
    g_autofree char *absolute = g_canonicalize_filename(folder, NULL);
    g_autofree char *path = g_build_filename(absolute, name, NULL);
    return private_file_write(path, contents, writing->trouble ? NULL : &writing->trouble)
               ? g_steal_pointer(&path)
               : NULL;
}

static void write_files(gpointer task)
{
    Writing *writing = task;
    const char *const folders[] = {writing->folder, g_get_home_dir(), g_get_tmp_dir()};
    g_mkdir_with_parents(writing->folder, S_IRWXU);
    for (gsize i = 0; i < G_N_ELEMENTS(folders) && !writing->report_path; i++) {
        writing->report_path = write_as(writing, folders[i], ".txt", writing->report);
        if (writing->report_path)
            writing->snapshot_path = write_as(writing, folders[i], ".ranktop", writing->snapshot);
    }
}

static void tell_written(gpointer task, gboolean late)
{
    const Writing *writing = task;
    const SavedEvidence stalled = {.trouble = "the folder for reports does not answer"};
    writing->saving.done(late ? &stalled
                              : &(SavedEvidence){writing->report_path, writing->snapshot_path,
                                                 writing->trouble ? writing->trouble->message : NULL},
                         writing->saving.data);
}

static void writing_free(gpointer task)
{
    Writing *writing = task;
    g_free(writing->folder);
    g_free(writing->stem);
    g_string_free(writing->report, TRUE);
    g_string_free(writing->snapshot, TRUE);
    g_free(writing->report_path);
    g_free(writing->snapshot_path);
    g_clear_error(&writing->trouble);
    g_free(writing);
}

static char *file_stem(const Step *step)
{
    g_autofree char *label = g_strcanon(step_label(step), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._", '-');
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *time = g_date_time_format(now, "%Y%m%d-%H%M%S");
    return g_strdup_printf("ranktop-%.100s-%s", label, time);
}

static void on_log(const GString *log, gpointer data)
{
    static const BackgroundSteps steps = {write_files, tell_written, writing_free};
    Saving *saving = data;
    Monitor *monitor = saving->monitor;
    Writing *writing = g_new0(Writing, 1);
    writing->saving = *saving;
    writing->folder = g_strdup(monitor->settings->report_dir ? monitor->settings->report_dir : ".");
    writing->stem = file_stem(saving->step);
    writing->report = hang_report(monitor->model, saving->step, log);
    writing->snapshot = snapshot_format(monitor->model, saving->step->job, log);
    background_run(&steps, writing, monitor->settings->timeout, monitor->ending);
    monitor_finish_errand(monitor, saving);
}

void evidence_save(Monitor *monitor, Step *step, EvidenceDone done, gpointer data)
{
    Saving *saving = g_memdup2(&(Saving){monitor, step, done, data}, sizeof *saving);
    monitor_begin_errand(monitor, saving, g_free);
    evidence_fetch_log(monitor, step->job, on_log, saving);
}
