#include "backend/system/private_file.h"
#include "rmgr/base/error.h"
#include "rmgr/base/text.h"
#include "tui/cli/command.h"
#include "tui/cli/launch_print.h"
#include "tui/cli/output.h"

#include <glib/gstdio.h>

static LaunchWishes wishes;
static SubmitWishes batch;
static struct {
    char *stop_after;
    char *output;
    gboolean edit_map;
    gboolean display_map;
    gboolean timing;
    gboolean dry_run;
    gboolean submit;
    gboolean watch;
} flags;

#define TEXT G_OPTION_ARG_FILENAME
#define TEXTS G_OPTION_ARG_FILENAME_ARRAY
#define SWITCH G_OPTION_ARG_NONE
static const GOptionEntry options[] = {
    {"np", 'n', 0, TEXT, &wishes.count, "The first program's ranks; else one for each slot", "N"},
    {"wdir", 0, 0, TEXT, &wishes.directory, "The working directory", "DIR"},
    {"env", 0, 0, TEXTS, &wishes.variables, "Set a variable for the ranks", "NAME=VALUE"},
    {"launcher", 0, 0, TEXT, &wishes.launcher, "srun, mpirun or hydra", "NAME"},
    {"launcher-args", 0, 0, TEXT, &wishes.launcher_options, "Further options for the launcher", "WORDS"},
    {"map-by", 0, 0, TEXT, &wishes.map_by, "slot (the default) or node", "HOW"},
    {"map", 0, 0, TEXT, &wishes.map_file, "Place ranks by lines of RANKS NODE", "FILE"},
    {"oversubscribe", 0, 0, SWITCH, &wishes.oversubscribe, "Allow more ranks than slots", NULL},
    {"edit-map", 0, 0, SWITCH, &flags.edit_map, "Open the map in $EDITOR, and launch the result", NULL},
    {"display-map", 0, 0, SWITCH, &flags.display_map, "Print the map just before launching", NULL},
    {"stop-after", 0, 0, TEXT, &flags.stop_after, "Print the result of setup, alloc or map, and stop",
     "STAGE"},
    {"output", 'o', 0, TEXT, &flags.output, "Write the map to this file", "FILE"},
    {"timing", 0, 0, SWITCH, &flags.timing, "Print each stage's time", NULL},
    {"events", 0, 0, SWITCH, &wishes.events, "Tell as ranks start, pass MPI_Init, finalize and end", NULL},
    {"dry-run", 0, 0, SWITCH, &flags.dry_run, "Print the command, and start nothing", NULL},
    {"submit", 0, 0, SWITCH, &flags.submit, "Hand the launch to sbatch or qsub; print the job's id", NULL},
    {"watch", 0, 0, SWITCH, &flags.watch, "With --submit: follow the job", NULL},
    {"nodes", 'N', 0, G_OPTION_ARG_INT, &batch.nodes, "With --submit: how many nodes", "N"},
    {"time", 0, 0, TEXT, &batch.time, "With --submit: the time limit, 90m or 01:30:00", "TIME"},
    {"queue", 0, 0, TEXT, &batch.queue, "With --submit: the queue or partition", "NAME"},
    {"name", 0, 0, TEXT, &batch.name, "With --submit: the job's name", "NAME"},
    {"node-properties", 0, 0, TEXTS, &batch.properties, "With --submit: what nodes must have: bigmem,gpu",
     "LIST"},
    {"resources", 0, 0, TEXTS, &batch.resources, "With --submit: licences and the like: matlab:2", "LIST"},
    {"limit", 'l', 0, TEXTS, &batch.limits, "With --submit: for PBS's -l; VALUE may be $NAME", "NAME=VALUE"},
    {0},
};

static gboolean write_map(const Staging *staging, const char *path, GError **error)
{
    g_autofree char *text = rank_map_format(staging->map, staging->nodes);
    g_autoptr(GString) contents = g_string_new(text);
    return private_file_write(path, contents, error);
}

static gboolean edit_map(Staging *staging, GError **error)
{
    if (wishes.map_file && !flags.output)
        return stage_map_edit(staging, wishes.map_file, error);
    g_autofree char *path = g_strdup(flags.output);
    if (!stage_map(staging, error) ||
        (!path && !g_close(g_file_open_tmp("ranktop-XXXXXX.map", &path, error), NULL)) ||
        !write_map(staging, path, error))
        return FALSE;
    if (stage_map_edit(staging, path, error))
        return flags.output || g_unlink(path) == 0;
    output_note("your edits are kept: go on with --map %s --edit-map", path);
    return FALSE;
}

static gboolean make_map(Staging *staging, GError **error)
{
    if (flags.edit_map)
        return edit_map(staging, error);
    return stage_map(staging, error) && (!flags.output || write_map(staging, flags.output, error));
}

static const struct {
    const char *name;
    gboolean (*run)(Staging *staging, GError **error);
} stages[] = {{"setup", stage_setup}, {"alloc", stage_alloc}, {"map", make_map}};

static void note_time(const char *stage, gint64 start)
{
    if (flags.timing)
        output_note("%-6s took %.3f s", stage, (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC);
}

/* How many of the stages before the launch are to run; 0 for a wrong name. */
static guint stages_wanted(GError **error)
{
    for (guint i = 0; flags.stop_after && i < G_N_ELEMENTS(stages); i++)
        if (g_ascii_strcasecmp(stages[i].name, g_strstrip(flags.stop_after)) == 0)
            return i + 1;
    if (flags.stop_after)
        return fail(error, RANKTOP_ERROR_USAGE, "no stage '%s' to stop after: there are setup, alloc and map",
                    flags.stop_after);
    return flags.submit ? 1 : G_N_ELEMENTS(stages);
}

static gboolean check_flags(const Settings *settings, guint stage_count, GError **error)
{
    const gboolean batch_flags = flags.watch || batch.nodes || batch.time || batch.queue || batch.name ||
                                 batch.properties || batch.resources || batch.limits;
    if (batch_flags && !flags.submit)
        return fail(
            error, RANKTOP_ERROR_USAGE,
            "-N, -l, --time, --queue, --name, --node-properties, --resources and --watch need --submit");
    if (batch.nodes < 0)
        return fail(error, RANKTOP_ERROR_USAGE, "-N takes a number of nodes above 0");
    if (flags.submit && (flags.stop_after || flags.edit_map || settings->hosts || settings->hostfile))
        return fail(error, RANKTOP_ERROR_USAGE,
                    "with --submit the nodes are not known yet: leave out --stop-after, --edit-map, --hosts "
                    "and --hostfile");
    if (flags.output && stage_count < G_N_ELEMENTS(stages))
        return fail(error, RANKTOP_ERROR_USAGE, "-o writes the map: use it with --stop-after map");
    return !settings->read_only || flags.stop_after || flags.dry_run ||
           fail(error, RANKTOP_ERROR_DENIED, "%s, so nothing can be started", settings->read_only_cause);
}

static void show_schedulers_words(const GString *said)
{
    g_auto(GStrv) lines = text_lines(said->str);
    for (char **line = lines; *line; line++) {
        g_autofree char *printable = text_printable(*line);
        if (*printable)
            fprintf(stderr, "%s\n", printable);
    }
}

static int submit(const Invocation *invocation, const Staging *staging, GError **error)
{
    const char *inner[3] = {0};
    inner[0] = flags.timing ? "--timing" : NULL;
    inner[flags.timing] = flags.display_map ? "--display-map" : NULL;
    g_autoptr(BatchJob) job = batch_job_new(staging, &batch, inner, error);
    if (job && job->other_scheduler)
        output_note("two schedulers take jobs here: this one goes to %s, and --rmgr %s chooses the other",
                    job->scheduler, job->other_scheduler);
    g_autoptr(GString) said = g_string_new(NULL);
    g_autofree char *id = job && !flags.dry_run ? batch_job_submit(job, staging, said, error) : NULL;
    show_schedulers_words(said);
    if (!job || (!id && !flags.dry_run))
        return EXIT_FAILED;
    launch_print_batch(job, id, invocation->json);
    if (!id || !flags.watch)
        return EXIT_DONE;
    /* The other scheduler may have a job of the same number. */
    Settings settings = *invocation->settings;
    settings.rmgr = job->other_scheduler ? (char *)job->scheduler : settings.rmgr;
    return command_find("watch")->run(&(Invocation){&settings, invocation->json, (char *[]){id, NULL}, 1},
                                      error);
}

static int launch(const Invocation *invocation, const Staging *staging, GError **error)
{
    if (flags.display_map && !(flags.dry_run && invocation->json))
        launch_print(staging, NULL, invocation->json);
    if (flags.dry_run) {
        g_autofree char *command = stage_launch_describe(staging, error);
        if (command)
            launch_print(staging, command, invocation->json);
        return EXIT_DONE;
    }
    const gint64 start = g_get_monotonic_time();
    const int code = stage_launch(staging, error);
    note_time("launch", start);
    return code;
}

static int run(const Invocation *invocation, GError **error)
{
    const guint stage_count = stages_wanted(error);
    if (stage_count == 0 || !check_flags(invocation->settings, stage_count, error))
        return EXIT_USAGE;
    wishes.words = invocation->arguments;
    g_autoptr(Staging) staging = staging_new(invocation->settings, &wishes);
    for (guint i = 0; i < stage_count; i++) {
        const gint64 start = g_get_monotonic_time();
        if (!stages[i].run(staging, error))
            return EXIT_FAILED;
        note_time(stages[i].name, start);
    }
    if (!flags.stop_after)
        return (flags.submit ? submit : launch)(invocation, staging, error);
    if (flags.output && !invocation->json)
        output_note("wrote %s; launch it on the same nodes with --map %s", flags.output, flags.output);
    else
        launch_print(staging, NULL, invocation->json);
    return EXIT_DONE;
}

const Command launch_command = {
    .name = "launch",
    .usage = "[OPTIONS] -- PROGRAM ARGS [: -n N PROGRAM ARGS]",
    .summary = "Start a job in stages, with a map that can be edited",
    .description =
        "Checks the programs (setup), finds nodes and slots (alloc), places the ranks (map), and has srun, "
        "mpirun or mpiexec.hydra start them exactly there (launch). It exits as the launcher does.\n\n"
        "The nodes are those of --hosts or --hostfile, else of the enclosing allocation, else this machine.",
    .options = options,
    .most_arguments = G_MAXUINT,
    .parse = PARSE_UNTIL_WORD,
    .run = run,
};
