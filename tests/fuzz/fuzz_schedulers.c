/* Every scheduler, on a system where each command prints the input and each file and variable holds it. */
#include "tests/unit/replay.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static Replay *system_of(const char *text)
{
    const char *const *commands = WORDS("squeue", "sacct", "sinfo", "scontrol", "qstat", "pbsnodes", "bjobs",
                                        "bhosts", "lsid", "flux", "rmsquery", "mpdlistjobs", "/bin/orte-ps");
    const char *const *variables = WORDS("SLURM_TASKS_PER_NODE", "SLURM_STEP_ID", "PBS_JOBID", "LSB_JOBID",
                                         "LSB_JOBINDEX", "FLUX_JOB_ID_PATH");
    Replay *replay = replay_new();
    for (const char *const *command = commands; *command; command++)
        replay_answer(replay, *command, 0, text, "");
    for (const char *const *name = variables; *name; name++)
        g_hash_table_insert(replay->variables, g_strdup(*name), g_strdup(text));
    replay_answer(replay, "qstat --version", 0, *text == '<' ? "Version: 6" : "pbs_version = 23", "");
    replay_answer(replay, "rinfo", 0, "m", "");
    replay_variables(replay, "PBS_HOME=/pbs\nSLURM_NODELIST=n[1-4]\nFLUX_JOB_ID=f2");
    g_string_assign(replay_file(replay, "/proc/7/stat"), text);
    replay_file(replay, "/proc/sys/kernel/hostname");
    return replay;
}

static void follow_log(const Scheduler *scheduler, Replay *replay, const uint8_t *data, size_t size)
{
    GString *log = replay_file(replay, "/pbs/server_logs/20260101");
    g_autoptr(GArray) records = log_records_new();
    LogCursor cursor = {0};
    for (size_t third = 0; third <= 3; third++) {
        g_string_append_len(g_string_truncate(log, 0), (const char *)data, (gssize)(size * third / 3));
        scheduler->follow(&replay->io, &cursor, records, NULL);
    }
    g_free(cursor.path);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    g_autoptr(Replay) replay = system_of(text);
    for (const Scheduler *const *each = schedulers_all(); *each; each++) {
        const Scheduler *scheduler = *each;
        g_autoptr(GError) error = NULL;
        g_autoptr(Listing) listing =
            scheduler->list(&replay->io, &(Query){.steps = TRUE, .nodes = TRUE, .name = TRUE}, &error);
        g_assert_true(!listing != !error);
        g_autoptr(GArray) nodes = scheduler->allocation ? scheduler->allocation(&replay->io, NULL) : NULL;
        g_free(scheduler->job_of ? scheduler->job_of(replay->variables) : NULL);
        g_free(scheduler->step_of ? scheduler->step_of(replay->variables) : NULL);
        if (scheduler->follow)
            follow_log(scheduler, replay, data, size);
    }
    return 0;
}
