#include "backend/commands/demo/demo_job.h"

#include "backend/commands/demo/keeper.h"
#include "backend/system/proc.h"
#include "rmgr/base/error.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct DemoJob {
    pid_t keeper;
    int lifeline;
    KeeperReport report;
    char id[24];
};

/* demo/heat.c acts them out. */
const Scenario demo_scenarios[] = {
    {"halo", "one rank waits for data that never comes"},
    {"spin", "one rank spins on a flag that is never set"},
    {"pipe", "one rank reads a pipe that nobody writes"},
    {"lock", "one rank waits for a file lock that another holds"},
    {"mismatch", "one rank calls a different collective"},
    {"stopped", "one rank is stopped by a signal"},
    {"tag", "one rank sends a message with the wrong tag", .needs_mpi = TRUE},
    {"straggler", "one rank has most of the work", .is_slow = TRUE},
    {"healthy", "nothing is wrong"},
    {0},
};

static DemoJob *fork_keeper(const char *scenario, gboolean try_mpi)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return NULL;
    pid_t keeper = fork();
    if (keeper == 0) {
        close(ends[0]);
        keeper_run(scenario, try_mpi, ends[1]);
    }
    close(ends[1]);
    if (keeper < 0) {
        close(ends[0]);
        return NULL;
    }
    return g_memdup2(&(DemoJob){.keeper = keeper, .lifeline = ends[0]}, sizeof(DemoJob));
}

DemoJob *demo_job_start(const char *scenario, gboolean try_mpi, GError **error)
{
    g_autoptr(DemoJob) job = fork_keeper(scenario, try_mpi);
    if (!job) {
        fail(error, RANKTOP_ERROR_FAILED, "cannot start the demo: %s", g_strerror(errno));
        return NULL;
    }
    gboolean reported = TEMP_FAILURE_RETRY(read(job->lifeline, &job->report, sizeof job->report)) > 0;
    if (!job->report.launcher) {
        fail(error, RANKTOP_ERROR_FAILED, "cannot start the demo: %s",
             reported ? job->report.problem : "its launcher was killed");
        return NULL;
    }
    g_snprintf(job->id, sizeof job->id, "pid:%d", job->report.launcher);
    return g_steal_pointer(&job);
}

const char *demo_job_id(const DemoJob *job)
{
    return job->id;
}

const char *demo_job_rmgr(const DemoJob *job)
{
    if (job->report.launcher == job->keeper)
        return "demo";
    g_autofree char *program = proc_link(job->report.launcher, "exe");
    if (program && g_str_has_suffix(program, "hydra"))
        return "hydra";
    return program && (g_str_has_suffix(program, "orterun") || g_str_has_suffix(program, "prte")) ? "mpirun"
                                                                                                  : NULL;
}

const char *demo_job_mpi_problem(const DemoJob *job)
{
    return *job->report.problem ? job->report.problem : NULL;
}

void demo_job_free(DemoJob *job)
{
    if (!job)
        return;
    close(job->lifeline);
    TEMP_FAILURE_RETRY(waitpid(job->keeper, NULL, 0));
    g_free(job);
}
