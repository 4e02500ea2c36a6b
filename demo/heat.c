/* heat SCENARIO: the job of `ranktop demo`. It spreads heat along a rod, until a bug strikes one rank. */
#include <fcntl.h>
#include <mpi.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    RANKS = 8,
    CELLS = 1 << 16,
    FAULTY_STEP = 4,
    HOT_SPOT_ROUNDS = 100,
    PAUSE_MICROSECONDS = 50000,
};

static const char *scenario;
static int rank;
static double rod[CELLS];

static int strikes(const char *bug, int victim, int step)
{
    return strcmp(scenario, bug) == 0 && rank == victim && step == FAULTY_STEP;
}

static void await_halo(void)
{
    sem_t halo_arrived;
    sem_init(&halo_arrived, 0, 0);
    while (sem_wait(&halo_arrived) != 0) /* the bug: nothing ever posts it */
        continue;
}

static void await_buffer(void)
{
    static volatile int buffer_is_free;
    while (!buffer_is_free) /* the bug: nothing ever sets it */
        continue;
}

static void read_boundary(void)
{
    int ends[2];
    if (pipe(ends) != 0 || read(ends[0], rod, sizeof *rod) < 0) /* the bug: nothing ever writes */
        exit(EXIT_FAILURE);
}

static void lock_checkpoint(void)
{
    int checkpoint = open("checkpoint", O_WRONLY | O_CREAT, 0600);
    flock(checkpoint, LOCK_EX); /* the bug: rank 0 never unlocks it */
}

static void synchronize(void)
{
    MPI_Barrier(MPI_COMM_WORLD); /* the bug: only one rank gets here */
}

static void pass_boundary(int step)
{
#ifdef MPI_VERSION                               /* the stand-in carries no messages */
    int tag = strikes("tag", 6, step) ? 14 : 41; /* the bug: the digits are swapped */
    if (rank + 1 < RANKS)
        MPI_Send(&rod[CELLS - 1], 1, MPI_DOUBLE, rank + 1, tag, MPI_COMM_WORLD);
    if (rank > 0)
        MPI_Recv(&rod[0], 1, MPI_DOUBLE, rank - 1, 41, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
#endif
}

static void exchange(int step)
{
    if (strcmp(scenario, "tag") == 0)
        pass_boundary(step);
    if (strikes("halo", 5, step))
        await_halo();
    if (strikes("spin", 4, step))
        await_buffer();
    if (strikes("pipe", 2, step))
        read_boundary();
    if (strikes("lock", 0, step + 1) || strikes("lock", 3, step))
        lock_checkpoint();
    if (strikes("mismatch", 6, step))
        synchronize();
    if (strikes("stopped", 1, step))
        raise(SIGSTOP);
}

static double sweep(void)
{
    double change = 0;
    for (int cell = 1; cell < CELLS - 1; cell++) {
        double next = (rod[cell - 1] + rod[cell + 1]) / 2;
        change += (next - rod[cell]) * (next - rod[cell]);
        rod[cell] = next;
    }
    return change;
}

static void radiate(void)
{
    for (int cell = 0; cell < CELLS; cell++)
        rod[cell] -= 1e-15 * rod[cell] * rod[cell] * rod[cell] * rod[cell];
}

static void refine_hot_spot(void)
{
    for (int round = 0; round < HOT_SPOT_ROUNDS; round++) { /* the bug: one rank does it all */
        radiate();
        sweep();
    }
}

static double relax(void)
{
    const int uneven = strcmp(scenario, "straggler") == 0;
    if (uneven && rank == 3)
        refine_hot_spot();
    usleep(PAUSE_MICROSECONDS / (uneven ? 4 : 1)); /* a demo should be easy on a shared machine */
    return sweep();
}

static double residual(double change)
{
    double total = 0;
    MPI_Allreduce(&change, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return total;
}

static void solve(void)
{
    for (int cell = 0; cell < CELLS; cell++)
        rod[cell] = cell < CELLS / 2 ? 100 : 20;
    for (int step = 1;; step++) {
        double change = relax();
        if (step == FAULTY_STEP) /* ranktop opens once every rank has said this */
            dprintf(STDOUT_FILENO, "rank %d: warmed up\n", rank);
        exchange(step);
        double error = residual(change);
        if (rank == 0)
            dprintf(STDOUT_FILENO, "step %d residual %g\n", step, error);
    }
}

int main(int argc, char **argv)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* lets its owner look, also under Yama */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    scenario = argc > 1 ? argv[1] : "healthy";
    int size = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (size == RANKS)
        solve();
    fprintf(stderr, "heat needs %d ranks, not %d\n", RANKS, size);
    return EXIT_FAILURE;
}
