/* Makes MPI nap where it would spin, so that many waiting ranks fit on few cores. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <sched.h>
#include <time.h>

unsigned ucp_worker_progress(void *worker);

static void nap(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 3000000}, NULL);
}

/* Open MPI calls this between polls, given mpi_yield_when_idle. */
int sched_yield(void)
{
    nap();
    return 0;
}

/* MPICH polls through UCX. */
unsigned ucp_worker_progress(void *worker)
{
    static unsigned (*progress)(void *);
    if (!progress)
        progress = (unsigned (*)(void *))dlsym(RTLD_NEXT, "ucp_worker_progress");
    unsigned events = progress(worker);
    if (events == 0)
        nap();
    return events;
}
