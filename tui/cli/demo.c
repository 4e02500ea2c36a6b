#include "backend/commands/demo/demo_job.h"
#include "rmgr/base/error.h"
#include "tui/cli/command.h"
#include "tui/cli/output.h"

#include <stdio.h>
#include <unistd.h>

static gboolean wants_list;
static gboolean without_mpi;

static const GOptionEntry options[] = {
    {"list", 'l', 0, G_OPTION_ARG_NONE, &wants_list, "List the scenarios", NULL},
    {"no-mpi", 0, 0, G_OPTION_ARG_NONE, &without_mpi, "Do not use this machine's MPI", NULL},
    {0},
};

static void list_as_text(void)
{
    for (const Scenario *scenario = demo_scenarios; scenario->name; scenario++)
        printf("%-10s %s\n", scenario->name, scenario->story);
}

static void list_as_json(void)
{
    g_autoptr(GString) out = g_string_new(NULL);
    JsonWriter json = {.out = out};
    output_json_begin(&json);
    json_array_begin(&json, "scenarios");
    for (const Scenario *scenario = demo_scenarios; scenario->name; scenario++) {
        json_object_begin(&json, NULL);
        json_string(&json, "name", scenario->name);
        json_string(&json, "story", scenario->story);
        json_object_end(&json);
    }
    json_array_end(&json);
    output_json_end(&json, NULL);
}

static const Scenario *find_scenario(const char *typed, GError **error)
{
    g_autofree char *name = g_strstrip(g_strdup(typed));
    g_autoptr(GString) names = g_string_new(NULL);
    for (const Scenario *scenario = demo_scenarios; scenario->name; scenario++) {
        if (g_ascii_strcasecmp(scenario->name, name) == 0)
            return scenario;
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", scenario->name);
    }
    fail(error, RANKTOP_ERROR_USAGE, "no scenario '%s': there are %s", typed, names->str);
    return NULL;
}

static int show(const DemoJob *job, const Scenario *scenario, const Invocation *invocation, GError **error)
{
    const gboolean live = !invocation->json && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
    /* Only this job, whatever the settings choose otherwise: the site's scheduler is not asked. */
    Settings settings = *invocation->settings;
    settings.rmgr = (char *)demo_job_rmgr(job);
    settings.user = settings.hosts = settings.hostfile = NULL;
    char *arguments[] = {(char *)demo_job_id(job), NULL};
    return command_find(live                ? "top"
                        : scenario->is_slow ? "profile"
                                            : "why")
        ->run(&(Invocation){&settings, invocation->json, arguments, 1, .last_look = TRUE}, error);
}

static int run(const Invocation *invocation, GError **error)
{
    if (wants_list) {
        (invocation->json ? list_as_json : list_as_text)();
        return EXIT_DONE;
    }
    const char *typed = invocation->arguments[0];
    const Scenario *scenario = typed ? find_scenario(typed, error) : demo_scenarios;
    if (!scenario)
        return EXIT_USAGE;
    output_note("starting a job in which %s; 'ranktop demo --list' has others", scenario->story);
    g_autoptr(DemoJob) job = demo_job_start(scenario->name, !without_mpi, error);
    if (!job)
        return EXIT_FAILED;
    if (scenario->needs_mpi && g_strcmp0(demo_job_rmgr(job), "demo") == 0) {
        fail(error, RANKTOP_ERROR_FAILED, "the scenario '%s' needs a real MPI: %s", scenario->name,
             without_mpi                 ? "leave out --no-mpi"
             : demo_job_mpi_problem(job) ? demo_job_mpi_problem(job)
                                         : "put mpicc and mpiexec on PATH, as with 'module load openmpi'");
        return EXIT_FAILED;
    }
    if (demo_job_mpi_problem(job))
        output_note("doing without MPI, since %s", demo_job_mpi_problem(job));
    return show(job, scenario, invocation, error);
}

const Command demo_command = {
    .name = "demo",
    .usage = "[SCENARIO] [--list] [--no-mpi]",
    .summary = "Start a small job that hangs or lags, and open the dashboard on it",
    .description =
        "Starts a real job of 8 ranks on this machine and opens the dashboard on it. Off a terminal it "
        "prints the verdict and exits as 'ranktop why' does; for the straggler, the profile. The job ends "
        "with ranktop.\n\n"
        "Where mpicc and mpiexec are on PATH, the job is compiled and started with them. Otherwise "
        "its ranks meet in shared memory, through a small stand-in for MPI.",
    .options = options,
    .most_arguments = 1,
    .run = run,
};
