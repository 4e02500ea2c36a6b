#include "backend/commands/demo/keeper.h"

#include "backend/system/install.h"
#include "backend/system/proc.h"
#include "backend/system/subprocess.h"
#include "rmgr/base/error.h"
#include "rmgr/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define FILES "libexec/ranktop/demo/"
#define OUTPUT "heat.out"
#define RANKS 8

enum {
    START_SECONDS = 30,
    POLL_MILLISECONDS = 20,
    OPEN_FOLDERS = 16,
};

typedef struct {
    const char *scenario;
    char *folder; /* the job's working directory, which holds all its files */
    int lifeline;
    int signals;
} Keeper;

static pid_t spawn(const char *const *argv, GError **error)
{
    static const int streams[] = {SUBPROCESS_NO_INPUT, STDOUT_FILENO, STDERR_FILENO};
    return subprocess_start(&(Subprocess){argv, .streams = streams, .orphan_signal = SIGKILL}, error);
}

/* Orphans become the keeper's children, so this reaches every descendant. */
static void kill_descendants(void)
{
    do {
        g_autoptr(GArray) children = proc_children(getpid());
        for (guint i = 0; i < children->len; i++)
            kill(g_array_index(children, pid_t, i), SIGKILL);
    } while (wait(NULL) > 0);
}

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED, int kind G_GNUC_UNUSED,
                        struct FTW *place G_GNUC_UNUSED)
{
    remove(path);
    return 0;
}

static G_NORETURN void finish(const Keeper *keeper)
{
    kill_descendants();
    if (keeper->folder)
        nftw(keeper->folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    _exit(0);
}

/* Waits a moment, and finishes if ranktop is gone or the keeper is told to end. */
static void pause_or_finish(const Keeper *keeper)
{
    struct pollfd ends[] = {{keeper->lifeline, POLLIN}, {keeper->signals, POLLIN}};
    if (poll(ends, G_N_ELEMENTS(ends), POLL_MILLISECONDS) > 0)
        finish(keeper);
}

static char *read_output(void)
{
    char *output = NULL;
    return g_file_get_contents(OUTPUT, &output, NULL, NULL) ? output : g_strdup("");
}

static gboolean fail_with_output(const char *program, GError **error)
{
    g_autofree char *output = read_output();
    g_auto(GStrv) lines = text_lines(output + strspn(output, "-\n "));
    return fail(error, RANKTOP_ERROR_FAILED, "%s failed: %s", program,
                lines[0] && *lines[0] ? lines[0] : "it said nothing");
}

static gboolean job_is_under_way(void)
{
    g_autofree char *output = read_output();
    g_auto(GStrv) pieces = g_strsplit(output, "warmed up", -1);
    return g_strv_length(pieces) > RANKS;
}

/* Waits for the job to get under way, or for a child such as the compiler to end well. */
static gboolean await(const Keeper *keeper, const char *program, gboolean may_end, GError **error)
{
    const gint64 deadline = g_get_monotonic_time() + START_SECONDS * G_USEC_PER_SEC;
    while (!job_is_under_way()) {
        int status = 0;
        if (waitpid(-1, &status, WNOHANG) > 0)
            return (may_end && status == 0) || fail_with_output(program, error);
        if (g_get_monotonic_time() > deadline)
            return fail(error, RANKTOP_ERROR_TIMEOUT, "%s took more than %d s", program, START_SECONDS);
        pause_or_finish(keeper);
    }
    return TRUE;
}

/* Keeps the job on this machine, also inside an allocation, and its files in the keeper's folder. */
static void set_mpi_environment(const Keeper *keeper)
{
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if (g_regex_match_simple("^(SLURM|PBS|LSB|LSF|PE|SGE|FLUX|PALS|PMIX?)_|HOST_?FILE$", *name, 0, 0))
            g_unsetenv(*name);
    const char *const variables[][2] = {
        {"TMPDIR", keeper->folder},
        {"OMPI_MCA_btl", "self,vader"},
        {"OMPI_MCA_pml", "ob1"},
        {"OMPI_MCA_btl_vader_backing_directory", keeper->folder},
        {"OMPI_MCA_mpi_yield_when_idle", "1"},
        {"OMPI_MCA_rmaps_base_oversubscribe", "1"},
        {"PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"},
        {"OMPI_ALLOW_RUN_AS_ROOT", "1"},
        {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(variables); i++)
        g_setenv(variables[i][0], variables[i][1], TRUE);
}

static gboolean compile(const Keeper *keeper, const char *const *argv, GError **error)
{
    return spawn(argv, error) && await(keeper, argv[0], TRUE, error);
}

static pid_t start_under_mpi(const Keeper *keeper, GError **error)
{
    g_autofree char *cheap_wait = install_path(FILES "cheap_wait.c");
    const char *const library[] = {"mpicc", "-shared", "-fPIC",         cheap_wait,
                                   "-ldl",  "-o",      "cheap_wait.so", NULL};
    const char *const program[] = {"mpicc",           "-g", "-O0",  "heat.c", "-Wl,--no-as-needed",
                                   "./cheap_wait.so", "-o", "heat", NULL};
    const char *const launch[] = {"mpiexec", "-n", G_STRINGIFY(RANKS), "./heat", keeper->scenario, NULL};
    set_mpi_environment(keeper);
    if (!compile(keeper, library, error) || !compile(keeper, program, error))
        return 0;
    pid_t launcher = spawn(launch, error);
    return launcher && await(keeper, launch[0], FALSE, error) ? launcher : 0;
}

static pid_t spawn_rank(const Keeper *keeper, int rank, GError **error)
{
    g_autofree char *program = install_path(FILES "heat");
    g_autofree char *launcher = g_strdup_printf("RANKTOP_LAUNCH=%d", getpid());
    g_autofree char *number = g_strdup_printf("RANKTOP_RANK=%d", rank);
    const char *size = "RANKTOP_SIZE=" G_STRINGIFY(RANKS);
    return spawn((const char *[]){"env", launcher, number, size, program, keeper->scenario, NULL}, error);
}

static pid_t start_alone(const Keeper *keeper, GError **error)
{
    for (int rank = 0; rank < RANKS; rank++)
        if (!spawn_rank(keeper, rank, error))
            return 0;
    return await(keeper, "heat", FALSE, error) ? getpid() : 0;
}

static gboolean start_output_afresh(GError **error)
{
    int output = open(OUTPUT, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600);
    return (output >= 0 && dup2(output, STDOUT_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0 &&
            close(output) == 0) ||
           fail(error, RANKTOP_ERROR_FAILED, "cannot write %s: %s", OUTPUT, g_strerror(errno));
}

/* The source view looks for a relative file name in the rank's working directory. */
static gboolean enter_new_folder(Keeper *keeper, GError **error)
{
    g_autofree char *source = install_path(FILES "heat.c");
    g_autofree char *made = g_dir_make_tmp("ranktop-demo-XXXXXX", NULL);
    keeper->folder = made ? g_canonicalize_filename(made, NULL) : NULL;
    return (made && chdir(made) == 0 && symlink(source, "heat.c") == 0) ||
           fail(error, RANKTOP_ERROR_FAILED, "cannot make a folder in %s: set TMPDIR to another place",
                g_get_tmp_dir());
}

static gboolean is_on_path(const char *program)
{
    g_autofree char *path = g_find_program_in_path(program);
    return path != NULL;
}

static KeeperReport start_job(Keeper *keeper, gboolean try_mpi)
{
    KeeperReport report = {0};
    g_autoptr(GError) mpi_error = NULL;
    g_autoptr(GError) error = NULL;
    try_mpi = try_mpi && is_on_path("mpicc") && is_on_path("mpiexec");
    if (enter_new_folder(keeper, &error) && try_mpi && start_output_afresh(&error))
        report.launcher = start_under_mpi(keeper, &mpi_error);
    if (!report.launcher && !error) {
        kill_descendants();
        report.launcher = start_output_afresh(&error) ? start_alone(keeper, &error) : 0;
    }
    if (error || mpi_error)
        g_strlcpy(report.problem, (error ? error : mpi_error)->message, sizeof report.problem);
    return report;
}

/* Whatever is aimed at ranktop, by name, group or terminal, must miss the keeper. */
static int detach(void)
{
    setsid();
    prctl(PR_SET_NAME, "demo-launcher");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    signal(SIGCHLD, SIG_DFL);
    sigset_t ending;
    sigemptyset(&ending);
    sigaddset(&ending, SIGHUP);
    sigaddset(&ending, SIGINT);
    sigaddset(&ending, SIGTERM);
    sigprocmask(SIG_BLOCK, &ending, NULL);
    return signalfd(-1, &ending, SFD_CLOEXEC);
}

void keeper_run(const char *scenario, gboolean try_mpi, int lifeline)
{
    Keeper keeper = {.scenario = scenario, .lifeline = lifeline, .signals = detach()};
    const KeeperReport report = start_job(&keeper, try_mpi);
    send(lifeline, &report, sizeof report, MSG_NOSIGNAL);
    for (;;) {
        pause_or_finish(&keeper);
        if (waitpid(-1, NULL, WNOHANG) > 0) /* as under MPI, the first rank to end takes the others along */
            kill_descendants();
    }
}
