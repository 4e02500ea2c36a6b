/* The job of `ranktop demo`: real processes on this machine that cannot outlive ranktop. */
#pragma once

#include <glib.h>

typedef struct {
    const char *name;
    const char *story;
    gboolean needs_mpi; /* the stand-in cannot act it out */
    gboolean is_slow;   /* it calls for a profile, and not a verdict */
} Scenario;

/* Ends with a NULL name. The first is the default. */
extern const Scenario demo_scenarios[];

typedef struct DemoJob DemoJob;

/* Returns once the job has reached the step at which its bug strikes. With `try_mpi`, it runs under the MPI
 * on PATH if there is one that works. It forks, so call it before any thread is started. */
DemoJob *demo_job_start(const char *scenario, gboolean try_mpi, GError **error);

/* JOB, as users would type it. */
const char *demo_job_id(const DemoJob *job);

/* Its launcher's name for the rmgr setting, or NULL if that is not known. Static. */
const char *demo_job_rmgr(const DemoJob *job);

/* Why the MPI on PATH was not used after all; NULL if it was, or if none was tried. */
const char *demo_job_mpi_problem(const DemoJob *job);

/* Returns once its processes and files are gone. */
void demo_job_free(DemoJob *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DemoJob, demo_job_free)
