#include "backend/monitor/evidence.h"

#include "backend/judge/hang_report.h"
#include "backend/monitor/job_output.h"
#include "backend/snapshot/snapshot.h"
#include "backend/system/background.h"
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
    monitor_finish_work(fetch->monitor, fetch);
}

static gboolean read_when_named(gpointer data)
{
    LogFetch *fetch = data;
    const char *path = job_output_path(fetch->job);
    if (!path && monitor_fetching_output_paths(fetch->monitor) &&
        model_now(monitor_model(fetch->monitor)) < fetch->deadline)
        return G_SOURCE_CONTINUE;
    fetch->timer = 0;
    if (path)
        job_output_read(fetch->monitor, fetch->job, -1, LOG_TAIL_BYTES, LOG_SECONDS,
                        monitor_ending(fetch->monitor), on_log_read, fetch);
    else
        on_log_read(NULL, NULL, fetch);
    return G_SOURCE_REMOVE;
}

void evidence_fetch_log(Monitor *monitor, Job *job, LogTailDone done, gpointer data)
{
    LogFetch *fetch =
        g_memdup2(&(LogFetch){monitor, job, done, data, model_now(monitor_model(monitor)) + LOG_SECONDS},
                  sizeof *fetch);
    monitor_begin_work(monitor, fetch, log_fetch_free);
    monitor_fetch_output_path(monitor, job);
    fetch->timer = g_timeout_add(CHECK_MS, read_when_named, fetch);
}

/* Shared by the tries at one folder after another, of which a stalled one may never end. */
typedef struct {
    Monitor *monitor;
    Step *step;
    EvidenceDone done;
    gpointer data;
    GStrv folders;
    char *stem;
    GString *report;
    GString *snapshot;
    char *trouble; /* with the first folder */
} Saving;

typedef struct {
    Saving *saving;
    guint folder;
    char *report_path;
    char *snapshot_path;
    GError *error;
} Writing;

static void saving_clear(gpointer data)
{
    Saving *saving = data;
    g_strfreev(saving->folders);
    g_free(saving->stem);
    if (saving->report) {
        g_string_free(saving->report, TRUE);
        g_string_free(saving->snapshot, TRUE);
    }
    g_free(saving->trouble);
}

static void saving_unref(gpointer saving)
{
    g_rc_box_release_full(saving, saving_clear);
}

static char *write_as(Writing *writing, const char *ending, const GString *contents)
{
    g_autofree char *name = g_strconcat(writing->saving->stem, ending, NULL);
    g_autofree char *folder = g_canonicalize_filename(writing->saving->folders[writing->folder], NULL);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return private_file_write(path, contents, &writing->error) ? g_steal_pointer(&path) : NULL;
}

static void write_files(gpointer task)
{
    Writing *writing = task;
    if (writing->folder == 0)
        g_mkdir_with_parents(writing->saving->folders[0], S_IRWXU);
    writing->report_path = write_as(writing, ".txt", writing->saving->report);
    if (writing->report_path)
        writing->snapshot_path = write_as(writing, ".ranktop", writing->saving->snapshot);
}

static void try_folder(Saving *saving, guint folder);

static void tell_written(gpointer task, gboolean late)
{
    const Writing *writing = task;
    Saving *saving = writing->saving;
    if (!saving->trouble && late)
        saving->trouble = g_strdup_printf("the folder %s does not answer", saving->folders[writing->folder]);
    else if (!saving->trouble && writing->error)
        saving->trouble = g_strdup(writing->error->message);
    if (!late && writing->report_path)
        saving->done(&(SavedEvidence){writing->report_path, writing->snapshot_path, saving->trouble},
                     saving->data);
    else if (saving->folders[writing->folder + 1])
        try_folder(saving, writing->folder + 1);
    else
        saving->done(&(SavedEvidence){.trouble = saving->trouble}, saving->data);
}

static void writing_free(gpointer task)
{
    Writing *writing = task;
    saving_unref(writing->saving);
    g_free(writing->report_path);
    g_free(writing->snapshot_path);
    g_clear_error(&writing->error);
    g_free(writing);
}

static void try_folder(Saving *saving, guint folder)
{
    static const BackgroundSteps steps = {write_files, tell_written, writing_free};
    Writing *writing = g_memdup2(&(Writing){g_rc_box_acquire(saving), folder}, sizeof *writing);
    background_run(&steps, writing, monitor_settings(saving->monitor)->timeout,
                   monitor_ending(saving->monitor));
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
    Saving *saving = data;
    Monitor *monitor = saving->monitor;
    const char *chosen = monitor_settings(monitor)->report_dir ? monitor_settings(monitor)->report_dir : ".";
    const char *last = g_str_equal(g_get_tmp_dir(), "/tmp") ? NULL : "/tmp";
    saving->folders =
        g_strdupv((GStrv)(const char *[]){chosen, g_get_home_dir(), g_get_tmp_dir(), last, NULL});
    saving->stem = file_stem(saving->step);
    saving->report = hang_report(monitor_model(monitor), saving->step, log);
    saving->snapshot = snapshot_format(monitor_model(monitor), saving->step->job, log);
    try_folder(saving, 0);
    monitor_finish_work(monitor, saving);
}

void evidence_save(Monitor *monitor, Step *step, EvidenceDone done, gpointer data)
{
    Saving *saving = g_rc_box_new(Saving);
    *saving = (Saving){monitor, step, done, data};
    monitor_begin_work(monitor, saving, saving_unref);
    evidence_fetch_log(monitor, step->job, on_log, saving);
}
